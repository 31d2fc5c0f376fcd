"""What the virtual functions of a wait would return."""

from collections.abc import Callable

from . import caches, containers, memory, symbols
from .function_name import short_function_name
from .objects import DETAIL, Object


def _own_name(wait: Object) -> str:
    return memory.c_string(wait.word("name_"))


def _lock(wait: Object) -> str:
    kind = wait.enumerator("kind_")
    return kind if kind == "mutex" else f"{kind} ({wait.enumerator('wanted_')})"


def _future(wait: Object) -> str:
    return "promise" if is_promise(wait.word("state_")) else "job"


def _io(wait: Object) -> str:
    return memory.c_string(wait["request"].word("name"))


# By the class that overrides `waits_for`. A test compares this table with the sources.
SUBJECTS: dict[str, str | Callable[[Object], str]] = {
    "weft::broadcast::receive_wait": "broadcast receive",
    "weft::channel::receive_wait": "channel receive",
    "weft::channel::send_wait": "channel send",
    "weft::semaphore::acquire_wait": "semaphore",
    "weft::watch::change_wait": "watch change",
    "asio_wait": "Asio",
    "completion_list::growth_wait": _own_name,
    "countdown::zero_wait": _own_name,
    "foreign_wait": "another library",
    "io_operation": _io,
    "kept_child::end_wait": _own_name,
    "lock_waiter": _lock,
    "readiness_wait": _future,
    "select_wait": "select",
    "sleep_wait": "sleep",
    "stop_token_wait": "stop token",
    "switch_wait": "its turn to move",
}


def is_promise(future_state: int) -> bool:
    return symbols.class_of(future_state).startswith(DETAIL + "typed_promise_state<")


def source_of_shared(shared_state: int) -> int:
    """The `future_state` of a `shared_future`. In its `holder`, the future comes just before."""
    return memory.integer(shared_state - memory.WORD)


@caches.per_program
def _overriding_class(vtable: int, method: str) -> str:
    code = symbols.overrider(vtable, method)
    name = "" if code is None else short_function_name(symbols.symbol_at(code))
    return name.removesuffix("::" + method).removeprefix(DETAIL)


def waits_for(wait: Object) -> str:
    owner = _overriding_class(memory.integer(wait.address), "waits_for")
    subject = SUBJECTS.get(owner) or short_function_name(symbols.class_of(wait.address))
    return subject if isinstance(subject, str) else subject(wait.cast(owner))


def _class_of_target(wait: Object) -> str:
    """Empty unless the wait is blocked."""
    is_blocked = wait.integer("state_") == 0
    return _overriding_class(memory.integer(wait.address), "target") if is_blocked else ""


def _target(wait: Object) -> Object | None:
    owner = _class_of_target(wait)
    if owner == "lock_waiter":
        return wait.cast(owner)
    if owner == "readiness_wait":
        return wait.cast(owner).follow("state_", "future_state")
    if owner == "shared_ready_wait":
        return Object(source_of_shared(wait.cast(owner).word("shared_")), "future_state")
    return None


def targets_of(wait: Object) -> list[Object | None]:
    """For the wait or each of its arms: a `lock_waiter`, a `future_state`, or None if unknown."""
    if _class_of_target(wait) != "select_wait":
        return [_target(wait)]
    arms = containers.span_of_pointers(wait.cast("select_wait")["arms_"])
    return [_target(Object(arm, "wait")) for arm in arms if arm]
