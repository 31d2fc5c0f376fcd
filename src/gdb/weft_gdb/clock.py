"""The time on each executor's clock, in nanoseconds."""

import time

import gdb

from . import executors, symbols
from .objects import Object

NO_CLOCK = "(the clock cannot be read, so times are as of the start of the newest wait)"


def _virtual_time(scheduler: Object) -> int | None:
    owner = scheduler.cast("scheduler_base").follow("thread_owner_", "scheduler_base")
    if not symbols.is_a(owner.address, "test_core"):
        return None
    return owner.cast(executors.TEST_CORE).integer("now_")


class Clock:
    """The kernel keeps the steady clock, so neither a core file nor a remote target has it."""

    def __init__(self) -> None:
        connection = gdb.selected_inferior().connection
        self._is_local = connection is not None and connection.type == "native"
        self._steady = time.monotonic_ns() if self._is_local else None
        self._virtual: dict[int, int | None] = {}
        self.has_guessed = False

    def _virtual_time(self, scheduler: Object) -> int | None:
        if scheduler.address not in self._virtual:
            self._virtual[scheduler.address] = _virtual_time(scheduler)
        return self._virtual[scheduler.address]

    def note_past(self, scheduler: Object, moment: int) -> None:
        """The clock of `scheduler` has reached `moment`."""
        if not self._is_local and self._virtual_time(scheduler) is None:
            self._steady = max(self._steady or 0, moment)

    def now(self, scheduler: Object) -> int | None:
        """None if nothing tells."""
        if (virtual := self._virtual_time(scheduler)) is not None:
            return virtual
        self.has_guessed = not self._is_local and self._steady is not None
        return self._steady
