"""The state and the result of a future."""

import gdb

from . import exceptions, executors, memory, symbols, waits
from .objects import Layout, Object

# `future_state::status_`
READY, TAKEN, CLAIMED, CANCEL_REQUESTED, ENDED_CANCELLED = 1, 2, 32, 64, 512


def _pending(state: Object) -> str:
    if waits.is_promise(state.address):
        return "waiting for its promise"
    job, status = state.cast("job_state"), state.integer("status_")
    stage = "started" if status & CLAIMED else "not started"
    request = ", asked to stop" if status & CANCEL_REQUESTED else ""
    return f"waiting for {executors.job_label_of(job)}, {stage}{request}"


def _result_slot(state: Object) -> int | None:
    """What `result()` would return. Its `this` is the one sure way to the class of the state."""
    code = symbols.overrider(memory.integer(state.address), "result")
    function = None if code is None else symbols.function_at(code)
    if function is None or not function.type.fields():
        return None
    typed_state = Object(state.address, Layout(function.type.fields()[0].type.target()))
    return typed_state["slot" if waits.is_promise(state.address) else "result_"].address


def _value(state: Object, result_type: gdb.Type) -> gdb.Value | str:
    slot = _result_slot(state)
    if slot is None:
        return "<optimized out>"
    # A slot begins with the value, also where that is in an optional or a reference_wrapper.
    if result_type.strip_typedefs().code == gdb.TYPE_CODE_REF:
        slot, result_type = memory.integer(slot), result_type.strip_typedefs().target()
    return memory.value(slot, result_type)


def describe(state: Object, result_type: gdb.Type,
             is_shared: bool) -> tuple[str, gdb.Value | str | None]:
    """The state in words, and the value if there is one."""
    status = state.integer("status_")
    if not status & READY:
        return _pending(state), None
    if status & ENDED_CANCELLED:
        return "cancelled", None
    outcome = state.enumerator("outcome_")
    if outcome == "error":
        error = state.word("error_")
        return (f"failed with {exceptions.describe(error)}" if error
                else "failed, and its exception was taken"), None
    if outcome != "value":
        return "abandoned by its promise" if outcome == "abandoned" else outcome, None
    if status & TAKEN and not is_shared:
        return "its result was taken", None
    is_void = result_type.strip_typedefs().code == gdb.TYPE_CODE_VOID
    return "ready", None if is_void else _value(state, result_type)
