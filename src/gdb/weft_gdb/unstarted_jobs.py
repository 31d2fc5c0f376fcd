"""The jobs in an executor's queues and timer wheels, counted by kind."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from . import caches, containers, executors, memory, symbols
from .errors import noting
from .futures import CLAIMED
from .memory import WORD
from .objects import DETAIL, Object, layout_of
from .text import to_bytes

QUEUED, WAITING_FOR_ROOM, DELAYED, PERIODIC = STATES = (
    "queued", "waiting for room", "delayed", "periodic")


class Kind(NamedTuple):
    state: str
    is_on_strand: bool
    name: str

    def order(self) -> tuple[int, bool, bytes]:
        return STATES.index(self.state), self.is_on_strand, to_bytes(self.name)


@dataclass
class Census:
    counts: dict[Kind, int] = field(default_factory=dict)
    first_due: dict[Kind, int] = field(default_factory=dict)


# A state and its jobs, or for `DELAYED` any timers. Lazy, so that a broken list hides no other.
Source = tuple[str, Iterable[int]]


@caches.per_program
def _is_run_job(code: int) -> bool:
    return symbols.symbol_at(code).startswith(DETAIL + "run_job(")


@caches.per_program
def _is_switch(vtable: int) -> bool:
    return symbols.class_with(vtable) == DETAIL + "switch_job"


@caches.per_program
def _timer_state(vtable: int) -> str | None:
    """Every timed job is a `call_job`, whose last template argument is its base."""
    name = symbols.class_with(vtable)
    if not name.startswith(DETAIL + "call_job<"):
        return None
    return PERIODIC if name.endswith("::periodic_job>") else DELAYED


def _jobs_among(items: Iterable[int]) -> Iterator[int]:
    run = layout_of("work").member("run")[0]
    base = layout_of("job_state").offset_of_base("work")
    return (item - base for item in items if item and _is_run_job(memory.integer(item + run)))


def _in_work_list(items: Object) -> Source:
    return QUEUED, _jobs_among(containers.work_list(items))


def _in_job_list(jobs: Object, state: str = QUEUED) -> Source:
    listed = containers.intrusive_list(jobs, "job_state", tag="stop_link")
    return state, (job.address for job in listed)


def _in_wheel(driver: Object) -> Iterator[Source]:
    wheel = driver["timers_"]["wheel_"]
    slots = (slot for level in containers.array(wheel["levels_"])
             for slot in containers.array(level["slots"]))
    for timers in (wheel["moving_"], *slots):
        if memory.integer(timers.address):
            yield DELAYED, (each.address for each in containers.intrusive_list(timers, "timer"))


def _in_thread_pool(pool: Object) -> Iterator[Source]:
    queue, resumptions = pool["queue_"], pool["resumptions_"]
    for jobs in (pool["injected_"]["jobs_"], queue["ordinary_"],
                 *containers.map_values(queue["ranked_"], queue["ordinary_"].layout)):
        yield _in_job_list(jobs)
    yield _in_job_list(pool["blocked_"], WAITING_FOR_ROOM)
    for level in (resumptions["ordinary_"],
                  *containers.map_values(resumptions["ranked_"], resumptions["ordinary_"].layout)):
        yield _in_work_list(level["items"]["posted_"])
    yield from _in_wheel(pool["driver_"])


def _in_stealing_pool(pool: Object) -> Iterator[Source]:
    for queue in containers.array(pool["injection_queues_"]):
        yield _in_work_list(queue["items_"])
    for address in filter(None, map(memory.integer, containers.vector(pool["workers_"], WORD))):
        worker = Object(address, "worker")
        for band in containers.array(worker["queues_"]):
            yield _in_work_list(band["ready"]["queue_"]["items_"])
        yield from _in_wheel(worker["driver_"])


def _in_shuffler(optional: Object) -> Iterator[Source]:
    shuffler = Object(optional.address, "shuffler")
    if memory.integer(optional.address + shuffler.layout.size, 1):
        layout = layout_of("shuffler::candidate")
        candidates = containers.vector(shuffler["candidates_"], layout.size)
        yield QUEUED, _jobs_among(Object(each, layout).word("item") for each in candidates)


def _sources(core: Object) -> Iterator[Source]:
    if symbols.is_a(core.address, "pool_core"):
        yield from _in_thread_pool(core.cast("pool_core"))
    elif symbols.is_a(core.address, "stealing_core"):
        yield from _in_stealing_pool(core.cast("stealing_core"))
    elif symbols.is_a(core.address, "strand_core"):
        yield _in_work_list(core.cast("strand_core")["queue_"]["posted_"])
    else:
        loop = core.cast("loop_core")
        yield _in_work_list(loop["ready_"]["items_"])
        yield from _in_wheel(loop["driver_"])
        if symbols.is_a(core.address, "test_core"):
            yield from _in_shuffler(core.cast(executors.TEST_CORE)["shuffler_"])


class _Counter:
    """This runs a million times, so it keeps to plain offsets."""

    def __init__(self, core: Object) -> None:
        self.census = Census()
        job = Object(0, "job_state")
        self._core = core.cast("job_host").address
        self._status, self._host = job["status_"].address, job["host_"].address
        self._context = job.cast("stop_node")["context_"].address

    def add_job(self, job: int, state: str) -> Kind | None:
        if memory.integer(job + self._status, 4) & CLAIMED:
            return None
        if _is_switch(memory.integer(job)) and Object(job, "switch_job").integer("returning_"):
            return None
        kind = Kind(state, memory.integer(job + self._host) != self._core,
                    executors.name_in_context(memory.integer(job + self._context)))
        self.census.counts[kind] = self.census.counts.get(kind, 0) + 1
        return kind

    def add_timer(self, address: int) -> None:
        if state := _timer_state(memory.integer(address)):
            timer = Object(address, "timer")
            if kind := self.add_job(timer.cast("timed_job").address, state):
                due = timer.integer("deadline")
                self.census.first_due[kind] = min(due, self.census.first_due.get(kind, due))


def count_unstarted(core: Object, faults: list[str]) -> Census:
    """Those of its strands too."""
    counter = _Counter(core)
    for each in executors.with_strands(core, faults):
        with noting(faults):
            for state, addresses in _sources(each):
                with noting(faults):
                    for address in addresses:
                        if state == DELAYED:
                            counter.add_timer(address)
                        else:
                            counter.add_job(address, state)
    return counter.census
