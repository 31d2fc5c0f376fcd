#pragma once

#include <weft/thread_pool.hpp>
#include <weft/work_stealing_pool.hpp>

/// The JDK's presets. Each leaves something unbounded, so that overload shows as growing memory or
/// thread counts and not as rejection. In production, construct a `thread_pool` with limits.
namespace weft::executors {

/// One thread, which starts jobs in order. The queue is unbounded.
[[nodiscard]] thread_pool single_thread();

/// `threads` threads. The queue is unbounded.
[[nodiscard]] thread_pool fixed(int threads);

/// A thread for every job that finds none idle; it leaves after 60 s. The thread count is
/// unbounded.
[[nodiscard]] thread_pool cached();

/// `threads` threads for delayed and periodic jobs; with zero, one that leaves when idle. The queue
/// and the number of timers are unbounded.
[[nodiscard]] thread_pool scheduled(int threads);

/// A worker for each CPU. The queue is unbounded.
[[nodiscard]] work_stealing_pool work_stealing();

}  // namespace weft::executors
