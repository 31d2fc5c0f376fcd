#pragma once

#include <atomic>

#include "faults/fault_injector.hpp"

// This program defines two library calls itself, so that they can be made to fail.

namespace weft::testing::interposed {

/// `pthread_create`, which then gives `EAGAIN`.
extern constinit fault_injector thread_starts;

/// `io_uring_queue_init_params`, which then gives `ring_error`.
extern constinit fault_injector ring_setups;
extern constinit std::atomic<int> ring_error;

}  // namespace weft::testing::interposed
