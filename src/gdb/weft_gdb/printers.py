"""Printers for tasks, futures, channels and executors."""

import re
from collections.abc import Callable, Iterable, Iterator

import gdb

from . import caches, containers, executors, frames, futures, memory, symbols, waits
from .errors import NoDebugInfo, Unreadable
from .memory import WORD
from .objects import Layout, Object
from .text import for_terminal, plural, printable

Children = Iterable[tuple[str, gdb.Value | int | str]]
Description = tuple[str, Children]

UNBOUNDED_CHANNEL = -1  # The largest `size_t`.
UNBOUNDED_QUEUE = 2**63 - 1
# `executor_lifecycle::phases_`, latest first.
PHASES = ((4, "terminated"), (1, "shut down"))


def _first_word(value: gdb.Value) -> int:
    """Of a value that may be in a register."""
    while value.type.strip_typedefs().code == gdb.TYPE_CODE_STRUCT:
        fields = value.type.strip_typedefs().fields()
        members = [each for each in fields if not each.is_base_class and hasattr(each, "bitpos")]
        value = value[(members or fields)[0]]
    return int(value)


def _task(value: gdb.Value, _type: gdb.Type) -> Description:
    frame = _first_word(value)
    if not frame:
        return "empty", []
    return f"not started: {frames.definition_of(Object(frame, 'frame'))}", []


def _future_state(state: int, described: gdb.Type, is_shared: bool) -> Description:
    if not state:
        return "empty", []
    words, result = futures.describe(Object(state, "future_state"),
                                     described.template_argument(0), is_shared)
    return words, [] if result is None else [("value", result)]


def _future(value: gdb.Value, described: gdb.Type) -> Description:
    return _future_state(_first_word(value), described, is_shared=False)


def _shared_future(value: gdb.Value, described: gdb.Type) -> Description:
    shared = _first_word(value)
    return _future_state(shared and waits.source_of_shared(shared), described, is_shared=True)


def _channel(value: gdb.Value, described: gdb.Type) -> Description:
    channel = Object(int(value.address), Layout(described))
    element = described.template_argument(0)
    buffer = containers.Deque(channel["buffer_"], element.sizeof)
    capacity = channel.integer("capacity_")
    words = [plural(buffer.size, "value"),
             "unbounded" if capacity == UNBOUNDED_CHANNEL else f"capacity {capacity}"]
    if channel.integer("closed_"):
        words.append("closed")
    sides = channel["queue_"]["sides_"]
    for side, noun in enumerate(("sender", "receiver")):
        waiters = containers.intrusive_list(Object(sides.address + side * WORD, sides.layout),
                                            "queued_wait")
        if count := sum(1 for _ in waiters):
            words.append(f"{plural(count, noun)} waiting")
    # Lazily, since gdb stops at `print elements`.
    return ", ".join(words), ((f"[{index}]", memory.value(each, element))
                              for index, each in enumerate(buffer))


def _thread_counts(core: Object) -> Children:
    if symbols.is_a(core.address, "stealing_core"):
        yield "threads", core.cast("stealing_core").integer("threads_")
    elif symbols.is_a(core.address, "pool_core"):
        pool = core.cast("pool_core")
        yield "threads", pool.integer("size_")
        yield "core_threads", pool["limits_"].integer("core_threads")
        yield "max_threads", pool["limits_"].integer("max_threads")
        capacity = pool["limits_"]["queue"].integer("capacity")
        if capacity != UNBOUNDED_QUEUE:
            yield "queue_capacity", capacity


def _job_counts(core: Object) -> Children:
    shards = list(executors.shards(core))

    def total(counter: str) -> int:
        return sum(shard.integer(counter) for shard in shards)

    yield "queued", total("enqueued") - total("started") - total("withdrawn")
    yield "unfinished", total("started") - total("abandoned") - total("completed")
    for counter in ("completed", "failed", "rejected"):
        yield counter, total(counter)


def _executor(value: gdb.Value, described: gdb.Type) -> Description:
    host = Object(int(value.address), Layout(described)).follow("host_", "job_host")
    symbols.class_of(host.address)  # Refuses a variable that is not constructed yet.
    core = host.cast("executor_core")
    phases = core["lifecycle_"].integer("phases_")
    phase = next((word for bit, word in PHASES if phases & bit), "running")
    name = f"{'on ' if executors.is_strand(core) else ''}'{printable(executors.name_of(core))}'"
    return f"{name}, {phase}", [*_thread_counts(core), *_job_counts(core)]


DESCRIBERS: dict[str, Callable[[gdb.Value, gdb.Type], Description]] = {
    "task": _task, "future": _future, "shared_future": _shared_future, "channel": _channel,
    **dict.fromkeys(("executor", "thread_pool", "work_stealing_pool", "strand", "run_loop",
                     "test_executor"), _executor),
}
CLASS_NAME = re.compile(r"weft::(\w+)(<.*>)?")


class Printer:
    def __init__(self, summary: str, children: Children) -> None:
        self._summary, self._children = summary, children

    def to_string(self) -> str:
        return for_terminal(self._summary)

    def children(self) -> Iterator[tuple[str, gdb.Value | int | str]]:
        try:
            yield from self._children
        except Unreadable as error:
            yield "rest", f"<unreadable: {error}>"


class PrinterLookup:
    """`info pretty-printer` and `disable pretty-printer` use its two attributes."""

    name = "weft"
    enabled = True

    def __call__(self, value: gdb.Value) -> Printer | None:
        described = value.type.strip_typedefs().unqualified()
        found = CLASS_NAME.fullmatch(described.tag or "")
        if not found or found[1] not in DESCRIBERS or _is_nested_class(described.tag):
            return None
        caches.follow_selected_program()
        memory.forget()
        try:
            words, children = DESCRIBERS[found[1]](value, described)
        except Unreadable as error:
            words, children = f"unreadable: {error}", []
        except (NoDebugInfo, gdb.error, RuntimeError, TypeError):
            return None  # gdb then shows the members, or says that they are optimised out.
        return Printer(f"{described.tag} ({words})", children)


def _is_nested_class(name: str) -> bool:
    """As `weft::task<int>::inner<int>` is."""
    nesting = 0
    for each in name[:-1]:
        nesting += (each == "<") - (each == ">")
        if each == ">" and nesting == 0:
            return True
    return False


def register() -> None:
    gdb.pretty_printers[:] = [each for each in gdb.pretty_printers
                              if not isinstance(each, PrinterLookup)] + [PrinterLookup()]
