"""Prepares the docstrings for the API reference; mkdocs.yml loads it."""

import re
import textwrap
from typing import Any

import griffe

_SECTION = re.compile(
    r"^(Parameters|Attributes|Returns|Yields|Raises|Warns|See Also)\n-+\n(.*?)(?=^[\w ]+\n---|\Z)",
    re.MULTILINE | re.DOTALL,
)
_ITEM = re.compile(r"^(\S.*)\n?((?:(?: .*)?\n)*)", re.MULTILINE)


class Reference(griffe.Extension):
    """Shows numpydoc's lists as they were written, with links to the types of results.

    The stock parser repeats an entry for each of several names, and takes the first of a set of
    choices for the default.
    """

    def on_package(self, *, pkg: griffe.Module, **kwargs: Any) -> None:
        """Rewrite every docstring in the package."""
        with open("docs/api/results.md", encoding="utf-8") as page:
            paths = re.findall(r"^::: (\S+)", page.read(), re.MULTILINE)
        self._results = {path.rpartition(".")[2]: path for path in paths}
        self._rewrite(pkg)

    def _rewrite(self, parent: griffe.Object) -> None:
        if parent.docstring:
            parent.docstring.value = _SECTION.sub(self._section, parent.docstring.value + "\n")
        for name, member in list(parent.members.items()):
            if isinstance(member, griffe.Alias):
                continue
            if parent.is_class and member.is_attribute and "property" not in member.labels:
                parent.del_member(name)  # a parameter's default, which the signature shows
                continue
            if name == "__init__":
                member.docstring = None  # Python's own, for a generated method
            self._rewrite(member)

    def _section(self, section: re.Match[str]) -> str:
        title, body = section.groups()
        return f"**{title}**\n\n" + "".join(self._item(*item) for item in _ITEM.findall(body))

    def _item(self, head: str, description: str) -> str:
        names, colon, kind = head.partition(" : ")
        if not colon and not re.fullmatch(r"\**[a-z]\w*(, \w+)+|\*+\w+", head):
            names, kind = "", head
        kind = re.sub(r"\w+", self._link, kind.replace("*", r"\*"))
        term = " : ".join(filter(None, [names and f"`{names}`", kind]))
        text = textwrap.indent(textwrap.dedent(description).strip(), "    ").lstrip()
        return f"{term}\n:   {text}\n\n"

    def _link(self, word: re.Match[str]) -> str:
        name = word.group()
        return f"[{name}][{self._results[name]}]" if name in self._results else name
