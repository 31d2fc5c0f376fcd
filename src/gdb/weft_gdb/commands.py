"""The commands, whose docstrings are what gdb's `help` shows."""

import contextlib
from collections.abc import Iterable, Iterator

import gdb

from . import backtrace, caches, dump, executors, memory
from .errors import NoDebugInfo, Unreadable
from .text import for_terminal

DEFAULT_COUNT = 1000


@contextlib.contextmanager
def _reading_program() -> Iterator[None]:
    """gdb shows a `GdbError` as a plain message, and any other as a fault of the script."""
    thread = gdb.selected_thread()
    if thread is None:
        raise gdb.GdbError("There is no process. Run or attach to one, or open a core file.")
    if thread.is_running():
        raise gdb.GdbError("The selected thread is running. Stop it with `interrupt`.")
    caches.follow_selected_program()
    memory.forget()
    try:
        executors.registries()
        yield
    except NoDebugInfo as error:
        raise gdb.GdbError(
            f"There is no debug information for weft: gdb does not know {error}. Build both weft "
            "and the program with -g, as -DCMAKE_BUILD_TYPE=RelWithDebInfo does, and use the "
            "script of that version of weft.") from None
    except Unreadable as error:
        raise gdb.GdbError(f"Cannot read weft's state: {error}.") from None
    finally:
        memory.forget()


def _write(lines: Iterable[str]) -> None:
    for line in lines:
        gdb.write(for_terminal(line) + "\n")


class Weft(gdb.Command):
    """Show the tasks of a program that uses weft."""

    def __init__(self) -> None:
        super().__init__("weft", gdb.COMMAND_STACK, prefix=True)

    def invoke(self, argument: str, _from_tty: bool) -> None:
        if argument:
            raise gdb.GdbError(f'Undefined weft command: "{argument}".  Try "help weft".')
        gdb.execute("help weft")


class Tasks(gdb.Command):
    """Show the jobs and the waiting tasks of every executor, as weft::dump_tasks() does.
Usage: weft tasks"""

    def __init__(self) -> None:
        super().__init__("weft tasks", gdb.COMMAND_STACK, gdb.COMPLETE_NONE)

    def invoke(self, argument: str, _from_tty: bool) -> None:
        self.dont_repeat()
        if argument:
            raise gdb.GdbError("`weft tasks` takes no argument.")
        with _reading_program():
            _write(dump.dump_tasks())


class Backtrace(gdb.Command):
    """Show the task of the selected frame, and the tasks that await it.
Usage: weft bt [COUNT]
It shows at most COUNT tasks, innermost first, and 1000 by default."""

    def __init__(self) -> None:
        super().__init__("weft bt", gdb.COMMAND_STACK, gdb.COMPLETE_NONE)

    def invoke(self, argument: str, _from_tty: bool) -> None:
        self.dont_repeat()
        count = argument or str(DEFAULT_COUNT)
        if not (count.isascii() and count.isdigit() and 0 < len(count.lstrip("0")) < 10):
            raise gdb.GdbError(f'`weft bt` takes a count from 1 to 999999999, not "{argument}".')
        with _reading_program():
            _write(backtrace.backtrace(int(count)))


def register() -> None:
    Weft()
    Tasks()
    Backtrace()
