"""The executors of the process, and their jobs."""

from collections.abc import Iterator

import gdb

from . import caches, containers
from .errors import NoDebugInfo, noting
from .objects import DETAIL, Object, layout_of
from .text import printable

REGISTRY = DETAIL + "registry::(anonymous namespace)::executors"
TEST_CORE = "(anonymous namespace)::test_core"
HAS_METADATA = 1  # `task_context::borrows`


@caches.per_program
def registries() -> list[Object]:
    """One for each copy of weft in the process."""
    layout = layout_of("executor_core")  # Line tables alone, as of -g1, have no types.
    found = [each.value().address for each in gdb.lookup_static_symbols(REGISTRY)]
    if not found or None in found:
        raise NoDebugInfo(REGISTRY)
    return [Object(int(address), layout) for address in found]


def all_executors() -> Iterator[Object]:
    for registry in registries():
        yield from containers.intrusive_list(registry, "executor_core")


def name_of(scheduler: Object) -> str:
    reporter = scheduler.cast("scheduler_base").follow("reporter_", "reporter")
    return containers.string(reporter["name_"])


def is_strand(scheduler: Object) -> bool:
    return scheduler.cast("scheduler_base").word("outermost_strand_") != 0


def shards(core: Object) -> Iterator[Object]:
    layout = layout_of("sharded_counters::shard")
    for address in containers.vector(core["counters_"]["shards_"], layout.size):
        yield Object(address, layout)


def with_strands(core: Object, faults: list[str]) -> Iterator[Object]:
    """`core`, its strands, and theirs."""
    pending, seen = [core], {core.address}
    while pending:
        base = pending.pop()
        yield base
        with noting(faults):
            entries = base["lifecycle_"]["strands_"]["entries_"]
            for entry in containers.intrusive_list(entries, "strand_list::entry"):
                strand = entry.follow_if_set("strand", "executor_core")
                if strand and strand.address not in seen:
                    seen.add(strand.address)
                    pending.append(strand)


def name_in_context(context: int) -> str:
    if not context & HAS_METADATA:
        return ""
    return containers.string(Object(context - HAS_METADATA, "job_metadata")["name"])


def job_name(job: Object) -> str:
    return name_in_context(job.cast("stop_node").word("context_"))


def job_label(name: str, executor: str, is_on_strand: bool) -> str:
    quoted = f" '{printable(name)}'" if name else ""
    return f"job{quoted} on {'a strand of ' if is_on_strand else ''}'{printable(executor)}'"


def job_label_of(job: Object) -> str:
    """Of a job that has not ended."""
    host = job.follow_if_set("host_", "job_host")
    if host is None:
        return "a job of no executor"
    return job_label(job_name(job), name_of(host), is_strand(host))
