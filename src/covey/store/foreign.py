"""Members from other libraries, stored by skops and loaded only when their types are trusted."""

import io
import json
import zipfile
from collections.abc import Iterable
from types import ModuleType
from typing import Any

from covey.store.archive import check_size
from covey.store.errors import RefusedError, UntrustedError

Trusted = bool | str | type | Iterable[str | type] | None


def dump(member: Any) -> bytes:
    """Return an object in skops' format."""
    name = type_name(type(member))
    skops = _skops(f"{name} is from another library, and saving it")
    try:
        data: bytes = skops.dumps(member)
    except Exception as error:
        raise TypeError(f"skops cannot store {name} ({error}). Use another member.") from error
    if ours := [name for name in _types_in(data) if name.startswith("covey.")]:
        raise TypeError(
            f"{name} holds a {ours[0]}, which could not be opened by a later covey. Save the covey "
            "model by itself (of a search, its best_estimator_), or in a Pipeline."
        )
    return data


def require_trust(members: Iterable[bytes], trusted: Trusted) -> None:
    """Raise, before anything is loaded, unless every type in every member is trusted."""
    needed = sorted({name for data in members for name in _types_in(data)})
    if trusted is True:
        return
    given = [trusted] if isinstance(trusted, str | type) else trusted or []
    names = [name if isinstance(name, str) else type_name(name) for name in given]
    if lacking := [name for name in needed if not any(_covers(own, name) for own in names)]:
        raise UntrustedError(lacking)


def load(data: bytes) -> Any:
    """Return the object. `require_trust` must have passed it."""
    types = _types_in(data)
    try:
        return _skops("Loading them").loads(data, trusted=types)
    except Exception as error:
        raise RefusedError(
            f"The model's {types[0]} cannot be loaded ({error}). Install the version of its "
            "library with which the model was saved."
        ) from error


def type_name(kind: type) -> str:
    """Return a class's name with its module."""
    return f"{kind.__module__}.{kind.__name__}"


def _covers(trusted: str, name: str) -> bool:
    """Match a full name, a package ("xgboost"), or a name without its private modules."""
    public = ".".join(part for part in name.split(".") if not part.startswith("_"))
    return trusted in (name, public) or name.startswith(trusted + ".")


def _types_in(data: bytes) -> list[str]:
    """Return the object's own type, and those within it that skops does not know to be inert."""
    skops = _skops("The model has members from other libraries, and loading them")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_size(archive, len(data))
        root = json.loads(archive.read("schema.json"))
    return [f"{root['__module__']}.{root['__class__']}", *skops.get_untrusted_types(data=data)]


def _skops(purpose: str) -> ModuleType:
    try:
        import skops.io
    except ImportError:
        raise ImportError(f"{purpose} needs the extra 'skops': pip install skops") from None
    return skops.io
