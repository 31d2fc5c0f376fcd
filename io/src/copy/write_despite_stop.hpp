#pragma once

#include <cerrno>

#include <weft/coro/detail/cancel_scope.hpp>
#include <weft/coro/task.hpp>

#include "descriptor_state.hpp"

namespace weft::detail {

/// `io_call` for bytes that a copy has read, and that a stop request would lose. That ends only a
/// wait for room. It need not suspend, so the caller must take turns by itself.
inline task<int> write_despite_stop(io_request step) {
  if (is_file_work(step.code)) {
    const cancel_scope uncancellable(link_kind::shield);
    co_return co_await io_call(step);
  }
  if (step.descriptor->is_closed()) co_return -ECANCELED;
  if (const int result = perform(step); result != -EAGAIN) co_return result;
  step.poll_first = true;
  co_return co_await io_call(step);
}

}  // namespace weft::detail
