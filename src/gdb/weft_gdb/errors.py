"""Why something could not be read."""

import contextlib
from collections.abc import Iterator


class Unreadable(Exception):
    """Memory is missing or makes no sense. A thread may have stopped half way through a change."""


class NoDebugInfo(Exception):
    """gdb does not know a type, a member or a variable. The argument names it."""


@contextlib.contextmanager
def noting(faults: list[str]) -> Iterator[None]:
    """Gives up a step that meets unreadable memory, and notes why."""
    try:
        yield
    except Unreadable as error:
        faults.append(str(error))
