"""The order of dates and the decimal mark that a file was read with, kept for later files."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

_OPTIONS = ("date_order", "decimal")


class Styles(NamedTuple):
    """A file's separator, and the styles of its ``columns``: by option, and then by name."""

    separator: str | None
    columns: Mapping[str, Mapping[str, str]]

    @classmethod
    def from_notes(cls, notes: Any) -> Self:
        """Read what `notes` gave. A model's file may hold nothing there, or anything."""
        notes = notes if isinstance(notes, dict) else {}
        columns = {
            option: {name: style for name, style in named.items() if isinstance(style, str)}
            for option in _OPTIONS
            if isinstance(named := notes.get(option), dict)
        }
        return cls(notes.get("separator"), columns)

    def notes(self) -> dict[str, Any]:
        """Return the styles as plain JSON values."""
        named = {option: dict(self.columns.get(option, {})) for option in _OPTIONS}
        return {"separator": self.separator, **named}

    def expected(self, option: str, separator: str | None) -> Mapping[str, str]:
        """Return the columns' styles to expect in another file, which has this separator."""
        if option == "decimal" and separator != self.separator:
            return {}  # A program that writes another separator may well write another mark.
        return self.columns.get(option, {})
