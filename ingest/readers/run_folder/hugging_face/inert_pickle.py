"""Read the data of a pickle without importing or running anything that it names."""

import io
import pickle
import pickletools
from functools import lru_cache
from typing import Any

_DEEPEST = 8
_MOST_VALUES = 50_000
_SCALARS = (str, int, float)
_STOP, _LONG_PUT = pickle.STOP[0], pickle.LONG_BINPUT[0]
# The bytes after each code. An EXT would take an object that is already imported. Of the codes that are followed
# by lines of text, `torch.save` writes only GLOBAL, which has two.
_WIDTHS = {
    ord(opcode.code): opcode.arg.n if opcode.arg else 0
    for opcode in pickletools.opcodes
    if not opcode.name.startswith("EXT")
    if opcode.name == "GLOBAL" or not opcode.arg or opcode.arg.n != pickletools.UP_TO_NEWLINE
}
_LENGTH_BYTES = {
    pickletools.TAKEN_FROM_ARGUMENT1: 1,
    pickletools.TAKEN_FROM_ARGUMENT4: 4,
    pickletools.TAKEN_FROM_ARGUMENT4U: 4,
    pickletools.TAKEN_FROM_ARGUMENT8U: 8,
}


class _Inert:
    """Stands for every class and function in a pickle, and for whatever calling one would give."""

    origin = ""
    arguments: tuple[Any, ...]
    items: dict[Any, Any]

    def __new__(cls, *arguments: Any, **_: Any) -> "_Inert":
        self = super().__new__(cls)
        self.arguments, self.items = arguments, {}
        return self

    def __setstate__(self, state: Any) -> None:
        for part in state if isinstance(state, tuple) else (state,):
            if isinstance(part, dict):
                self.items.update(part)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.items[key] = value

    def __call__(self, *arguments: Any) -> "_Inert":
        return _Inert(*arguments)

    def extend(self, values: Any) -> None:
        pass


@lru_cache(maxsize=256)
def _stand_in(origin: str) -> type[_Inert]:
    return type("Inert", (_Inert,), {"origin": origin})


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return _stand_in(f"{module}.{name}")

    def persistent_load(self, key: Any) -> None:
        """A tensor's storage."""


def _check_codes(data: bytes) -> None:
    """Refuse the few instructions that act before `find_class` can. `pickletools.genops` takes six times as long."""
    at, size = 0, len(data)
    while at < size and (code := data[at]) != _STOP:
        width = _WIDTHS.get(code)
        at += 1
        # The number in a LONG_BINPUT reserves memory for so many objects.
        if width is None or (code == _LONG_PUT and int.from_bytes(data[at : at + 4], "little") > size):
            raise ValueError(f"byte {at} is not valid in saved training arguments")
        if width >= 0:
            at += width
        elif width == pickletools.UP_TO_NEWLINE:
            at = data.index(b"\n", data.index(b"\n", at) + 1) + 1
        else:
            digits = _LENGTH_BYTES[width]
            at += digits + int.from_bytes(data[at : at + digits], "little")


def load(data: bytes) -> tuple[str, Any]:
    """The name of the pickled object's class, and the object as plain values. ValueError if it is no pickle."""
    _check_codes(data)
    try:
        top = _Unpickler(io.BytesIO(data)).load()
    except (pickle.UnpicklingError, TypeError, AttributeError, IndexError, KeyError, EOFError) as error:
        raise ValueError(error) from None
    return getattr(top, "origin", ""), _plain(top, 0, [_MOST_VALUES])


def _plain(value: Any, depth: int, budget: list[int]) -> Any:
    """An object is its attributes. One without any, such as an enumeration's member, is what it was made from."""
    budget[0] -= 1
    if value is None or isinstance(value, _SCALARS):
        return value
    if depth > _DEEPEST or budget[0] < 0:
        return None
    if isinstance(value, _Inert):
        if value.origin.endswith(".getattr") and value.arguments and isinstance(value.arguments[-1], str):
            # Python 3.11 at first saved a member by its name.
            return value.arguments[-1].lower()
        made_from = value.arguments[0] if value.arguments else None
        return _plain(value.items or made_from, depth + 1, budget)
    if isinstance(value, dict):
        return {key: _plain(inner, depth + 1, budget) for key, inner in value.items() if isinstance(key, str)}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(inner, depth + 1, budget) for inner in value]
    return None
