"""What the symbol table says about code and about polymorphic objects.

`gdb.Value.dynamic_type` would not do: it fails for a class whose name has a lambda in it.
"""

import re

import gdb

from . import caches, memory
from .errors import Unreadable
from .memory import WORD

MOST_VIRTUAL_FUNCTIONS = 64
INFO_SYMBOL = re.compile(r"(.*?)(?: \+ (\d+))? in section ")


@caches.per_program
def _symbol_at(address: int) -> tuple[str, int]:
    with gdb.with_parameter("print demangle", True), gdb.with_parameter("language", "c++"):
        found = INFO_SYMBOL.match(gdb.execute(f"info symbol {address:#x}", to_string=True))
    return (found[1], int(found[2] or 0)) if found else ("", 0)


def symbol_around(address: int) -> str:
    """Empty if there is none."""
    return _symbol_at(address)[0]


def symbol_at(address: int) -> str:
    """Empty unless one starts just there."""
    name, offset = _symbol_at(address)
    return "" if offset else name


def class_with(vtable: int) -> str:
    name = symbol_around(vtable)
    if not name.startswith("vtable for "):
        raise Unreadable(f"no vtable lies at {vtable:#x}")
    return name.removeprefix("vtable for ")


def class_of(address: int) -> str:
    """The dynamic type of the object at `address`."""
    return class_with(memory.integer(address))


def is_a(address: int, name: str) -> bool:
    """Whether that type is called `name`, in whatever namespace."""
    return class_of(address).endswith("::" + name)


@caches.per_program
def overrider(vtable: int, method: str) -> int | None:
    """The address of the code that a virtual call of `method` would run."""
    table = "vtable for " + class_with(vtable)
    for slot in range(vtable, vtable + MOST_VIRTUAL_FUNCTIONS * WORD, WORD):
        if symbol_around(slot) != table:
            break
        code = memory.integer(slot)
        if re.search(rf"::{method}(\(\)( const)?)?$", symbol_at(code)):
            return code
    return None


def function_at(code: int) -> gdb.Symbol | None:
    """The outermost function there, not one that is inlined in it."""
    block, function = gdb.current_progspace().block_for_pc(code), None
    while block is not None:
        block, function = block.superblock, block.function or function
    return function
