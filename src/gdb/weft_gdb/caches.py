"""Caches for what stays true until gdb loads or drops a program or a library."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import gdb

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_clears: list[Callable[[], None]] = []
_program: gdb.Progspace | None = None


def per_program(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    cached = functools.cache(function)
    _clears.append(cached.cache_clear)
    return cached


def follow_selected_program() -> None:
    """gdb can hold several programs at once."""
    global _program
    if _program is not gdb.current_progspace():
        _program = gdb.current_progspace()
        _clear()


def _clear(_event: object = None) -> None:
    for clear in _clears:
        clear()


gdb.events.new_objfile.connect(_clear)
gdb.events.clear_objfiles.connect(_clear)
gdb.events.exited.connect(_clear)
