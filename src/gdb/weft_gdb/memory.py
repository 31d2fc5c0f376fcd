"""The program's memory, read a page at a time: a call into gdb for each word is far too slow."""

import gdb

from .errors import Unreadable

WORD = 8
PAGE = 4096
MOST_PAGES = 16384
LONGEST_TEXT = 65536

_pages: dict[int, bytes] = {}


def forget() -> None:
    """Called before each command and each print, since the program may have run meanwhile."""
    _pages.clear()


def _page(number: int) -> bytes:
    if len(_pages) >= MOST_PAGES:
        _pages.clear()
    try:
        page = bytes(gdb.selected_inferior().read_memory(number * PAGE, PAGE))
    except (gdb.error, OverflowError, ValueError):
        page = b""
    _pages[number] = page
    return page


def read(address: int, size: int) -> bytes:
    number, start = divmod(address, PAGE)
    data = (_pages.get(number) or _page(number))[start:start + size]
    if len(data) == size:
        return data
    # It crosses pages, or lies in a section of the program's file that fills only part of one.
    try:
        return bytes(gdb.selected_inferior().read_memory(address, size))
    except (gdb.error, OverflowError, ValueError) as error:
        raise Unreadable(f"no memory at {address:#x}") from error


def integer(address: int, size: int = WORD, signed: bool = False) -> int:
    return int.from_bytes(read(address, size), "little", signed=signed)


def text(address: int, size: int) -> str:
    """Bytes that are not UTF-8 are kept, as `surrogateescape` does."""
    data = read(address, min(size, LONGEST_TEXT)) if size else b""
    return data.decode(errors="surrogateescape") + ("..." if size > LONGEST_TEXT else "")


def c_string(address: int) -> str:
    size = 0
    while size <= LONGEST_TEXT and read(address + size, 1) != b"\0":
        size += 1
    return text(address, size)


def value(address: int, described: gdb.Type) -> gdb.Value:
    read(address, 1)  # gdb would fail only as it prints, and blame the script.
    return gdb.Value(address).cast(described.pointer()).dereference()
