"""The tree of tags in a DM3 or DM4 file. Its structure is big-endian, and its values in the order that it states."""

import struct
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

_GROUP, _VALUE = 20, 21
_STRUCT, _STRING, _ARRAY = 15, 18, 20
_NUMBERS = {2: "i2", 3: "i4", 4: "u2", 5: "u4", 6: "f4", 7: "f8", 8: "u1", 9: "i1", 10: "u1", 11: "i8", 12: "u8"}
_MOST_LETTERS = 256  # of an array that is read at once, as it may be text


class StoredValues(NamedTuple):
    """Values that were left in the file. `text` is what they say if they are few and could be UTF-16."""

    offset: int
    size: int
    text: str


def read_tags(path: Path) -> tuple[dict[Any, Any], str]:
    """The tags as nested dicts, where a tag with no name has its place for one; and the byte order."""
    with path.open("rb") as stream:
        parser = _Parser(stream, path.stat().st_size)
        return parser.group(), parser.order


class _Parser:
    def __init__(self, stream: BinaryIO, length: int) -> None:
        self.stream, self.length = stream, length
        if (version := self.take(">I")[0]) not in (3, 4):
            raise ValueError("it does not start with version 3 or 4")
        self.count = "I" if version == 3 else "Q"
        self.order = "<" if self.take(f">{self.count}I")[1] else ">"

    def take(self, layout: str) -> tuple[Any, ...]:
        if (size := struct.calcsize(layout)) > self.length - self.stream.tell():
            raise ValueError("its tags run past its end")
        return struct.unpack(layout, self.stream.read(size))

    def group(self) -> dict[Any, Any]:
        tags = {}
        for place in range(self.take(f">2x{self.count}")[0]):
            kind, letters = self.take(">BH")
            (name,) = self.take(f">{letters}s" + "8x" * (self.count == "Q"))  # DM4 adds each tag's length
            if kind not in (_GROUP, _VALUE):
                raise ValueError(f"it has a tag of the unknown kind {kind}")
            tags[name.decode("latin-1") or place] = self.group() if kind == _GROUP else self.value()
        return tags

    def value(self) -> Any:
        mark, count = self.take(f">4s{self.count}")
        if mark != b"%%%%":
            raise ValueError("a tag lacks its mark")
        code = self.take(f">{count}{self.count}")
        offset, size = self.stream.tell(), _size(code)
        if code[0] in _NUMBERS:
            return np.frombuffer(self.take(f"{size}s")[0], self.order + _NUMBERS[code[0]])[0]
        text = ""
        if code[:2] == (_ARRAY, 4) and code[2] <= _MOST_LETTERS:
            text = self.take(f"{size}s")[0].decode("utf-16-le" if self.order == "<" else "utf-16-be", "replace")
        self.stream.seek(offset + size)
        return StoredValues(offset, size, text)


def _size(code: tuple[int, ...]) -> int:
    """The bytes of a value. A struct's code has two numbers for each field; an array's wraps that of its items."""
    if code[0] == _ARRAY:
        return _size(code[1:-1]) * code[-1]
    if code[0] == _STRUCT:
        return sum(_size((field,)) for field in code[4::2])
    return code[1] if code[0] == _STRING else np.dtype(_NUMBERS[code[0]]).itemsize
