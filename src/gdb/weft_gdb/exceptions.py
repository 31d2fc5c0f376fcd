"""The type and the message of the exception in a `std::exception_ptr`, by the Itanium C++ ABI."""

import re

import gdb

from . import memory, symbols
from .memory import WORD
from .text import printable

# `__cxa_exception` precedes the object, and begins with its `type_info`.
HEADER_SIZE = 112
# Each holds a pointer to its message after that to its vtable.
WITH_MESSAGE = ("St13runtime_error", "St11logic_error")
MOST_BASES = 64


def _mangled_name(type_info: int) -> str:
    return memory.c_string(memory.integer(type_info + WORD)).removeprefix("*")


def _type_name(type_info: int) -> str:
    name = _mangled_name(type_info)
    if not re.fullmatch(r"[\w$.]+", name, re.ASCII):  # It becomes part of a command.
        return printable(name)
    try:
        demangled = gdb.execute(f"demangle -l c++ _ZTS{name}", to_string=True)
    except gdb.error:
        return name
    return demangled.strip().removeprefix("typeinfo name for ")


def _bases(type_info: int) -> list[tuple[int, int]]:
    """The `type_info` and the offset of each direct base that is not virtual."""
    kind = symbols.symbol_around(memory.integer(type_info))
    if "__si_class_type_info" in kind:
        return [(memory.integer(type_info + 2 * WORD), 0)]
    if "__vmi_class_type_info" not in kind:
        return []
    count = min(memory.integer(type_info + 2 * WORD + 4, 4), MOST_BASES)
    records = (type_info + (3 + 2 * i) * WORD for i in range(count))
    bases = ((memory.integer(each), memory.integer(each + WORD)) for each in records)
    return [(base, flags >> 8) for base, flags in bases if not flags & 1]


def _message(type_info: int, exception: int) -> str | None:
    pending = [(type_info, exception)]
    for _ in range(MOST_BASES):
        if not pending:
            break
        type_info, address = pending.pop()
        if _mangled_name(type_info) in WITH_MESSAGE:
            return memory.c_string(memory.integer(address + WORD))
        pending += [(base, address + offset) for base, offset in _bases(type_info)]
    return None


def describe(exception: int) -> str:
    type_info = memory.integer(exception - HEADER_SIZE)
    message = _message(type_info, exception)
    return _type_name(type_info) + ("" if message is None else f": {printable(message)}")
