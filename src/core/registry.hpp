#pragma once

#include <functional>

#include <weft/coro/detail/scheduler.hpp>

namespace weft::detail {

class executor_core;

/// The executors of the process.
namespace registry {

/// A `test_executor` is `run_by_hand`: only the thread that adds it is expected to run it.
void add(executor_core& core, bool run_by_hand = false) noexcept;
void remove(executor_core& core) noexcept;

/// No executor is destroyed meanwhile.
void for_each(const std::function<void(executor_core&)>& visit);

/// Whether `target`, which may be gone, is run by hand by the calling thread.
bool needs_this_thread(const scheduler* target) noexcept;

}  // namespace registry

}  // namespace weft::detail
