"""Flipping bits in a home's files."""

import struct
from pathlib import Path

LMDB_PAGE, LMDB_LEAF, LMDB_COUNT_OFFSET = 4096, 2, 12


def flip(path: Path, offset: int | None = None, bit: int = 0) -> None:
    """In place, as a disk would: links to the file and maps of it change too. By default in the middle."""
    with open(path, "r+b") as file:
        offset = path.stat().st_size // 2 if offset is None else offset
        file.seek(offset)
        byte = file.read(1)[0]
        file.seek(offset)
        file.write(bytes([byte ^ 1 << bit]))


def flip_text(path: Path, text: bytes) -> None:
    flip(path, path.read_bytes().index(text))


def hide_entries(dictionary: Path, text: bytes) -> None:
    """Clears the highest bit in the count of entries of each LMDB leaf that has the text."""
    contents = dictionary.read_bytes()
    leaves = [start for start in range(0, len(contents), LMDB_PAGE)
              if struct.unpack_from("<QHH", contents, start) == (start // LMDB_PAGE, 0, LMDB_LEAF)
              and text in contents[start:start + LMDB_PAGE]]
    assert leaves, f"no page has {text!r}"
    for start in leaves:
        (count,) = struct.unpack_from("<H", contents, start + LMDB_COUNT_OFFSET)
        flip(dictionary, start + LMDB_COUNT_OFFSET + (count.bit_length() - 1) // 8, (count.bit_length() - 1) % 8)
