"""Makes the program's bytes safe to show, and writes counts."""

import re
from collections import Counter
from collections.abc import Iterable

import gdb

CONTROL = re.compile(r"[\x00-\x1f\x7f]")
# What is left for a terminal to misread: further controls, and bytes that are not UTF-8.
UNSAFE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\udc80-\udcff]")
NOT_ASCII = re.compile(r"[^\n -~]")


def to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _escape(found: re.Match[str]) -> str:
    return "".join(f"\\x{byte:02x}" for byte in to_bytes(found[0]))


def printable(name: str) -> str:
    return CONTROL.sub(_escape, name.replace("\\", "\\\\").replace("\n", "\\n"))


def for_terminal(text: str) -> str:
    return (UNSAFE if gdb.host_charset().upper() == "UTF-8" else NOT_ASCII).sub(_escape, text)


def counted(count: int, text: str) -> str:
    return f"{count} x {text}" if count > 1 else text


def tally(texts: Iterable[str]) -> list[tuple[str, int]]:
    """Counts equal texts, and sorts them as `std::string` does."""
    return sorted(Counter(texts).items(), key=lambda each: to_bytes(each[0]))


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
