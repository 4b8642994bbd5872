"""What a caller can say about a file that does not speak for itself."""

import os
import shlex
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from covey.data.files.styles import Styles

_CHOICES = {"decimal": (".", ","), "date_order": ("dmy", "mdy", "ymd"), "ragged": ("fill", "skip")}


def as_typed(*words: str) -> str:
    """Join a command's words with the quotes of this system's shell."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read_table`, and whether they came from the command line.

    ``fitted`` has the styles of the models' training files, which settle what a file leaves open.
    """

    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    header_line: int | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: Sequence[str] = ()
    text: Sequence[str] = ()
    ragged: str | None = None
    rename_duplicates: bool = False
    command_line: bool = False
    fitted: Sequence[Styles] = ()

    def __post_init__(self) -> None:
        for option, choices in _CHOICES.items():
            if (value := getattr(self, option)) not in (None, *choices):
                raise ValueError(f"Use {self.either(option, choices)}, not {value!r}.")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise ValueError(
                f"The separator must be one character, as in {self.hint('separator', ';')}, "
                f"not {self.separator!r}."
            )
        if self.header_line is not None and self.header_line < 0:
            raise ValueError(
                f"Lines count from 1; {self.hint('header_line', 0)} means that there is no header."
            )
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except LookupError:
                raise ValueError(
                    f"There is no encoding named {self.encoding!r}. "
                    f"An example is {self.hint('encoding', 'cp1252')}."
                ) from None

    def hint(self, option: str, value: object) -> str:
        """Spell an option as this caller would type it."""
        if not self.command_line:
            return f"{option}={[value] if option in ('missing', 'text') else value!r}"
        flag = "--" + option.replace("_", "-")
        if value is True:
            return flag
        if value in (".", ","):  # in quotes, to stand out from the sentence
            return f'{flag} "{value}"' if os.name == "nt" else f"{flag} '{value}'"
        return as_typed(flag, str(value))

    def either(self, option: str, choices: Iterable[str]) -> str:
        """Spell the values of an option to choose from."""
        return " or ".join(self.hint(option, choice) for choice in choices)

    def refuse(self, form: str, *, but: Sequence[str] = ()) -> None:
        """Raise if an option of the layout was given that cannot act on this form of file."""
        for option in ("sheet", "encoding", "separator", "header_line", "ragged"):
            if option not in but and (value := getattr(self, option)) is not None:
                raise ValueError(f"{self.hint(option, value)} does not apply to {form}; drop it.")
