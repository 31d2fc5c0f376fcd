// src/presets: ready-made executors of every kind, built from public names alone.

#include <algorithm>
#include <limits>

#include <weft/executors.hpp>

namespace weft::executors {

thread_pool single_thread() { return fixed(1); }

thread_pool fixed(int threads) {
  return thread_pool({.core_threads = threads, .max_threads = threads, .queue = queue::linked()});
}

thread_pool cached() {
  return thread_pool({.core_threads = 0,
                      .max_threads = std::numeric_limits<int>::max(),
                      .queue = queue::synchronous()});
}

thread_pool scheduled(int threads) {
  return thread_pool(
      {.core_threads = threads, .max_threads = std::max(threads, 1), .queue = queue::linked()});
}

work_stealing_pool work_stealing() { return work_stealing_pool(); }

}  // namespace weft::executors
