#pragma once

#include <cstdint>

#include "faults/fault_injector.hpp"

// A program that links this gets an `operator new` that counts its blocks and can be made to fail.

namespace weft::testing::heap {

/// False where a sanitizer keeps `operator new` to itself. The rest then has no effect.
bool is_watched();

std::int64_t live_blocks() noexcept;

extern constinit fault_injector allocations;

}  // namespace weft::testing::heap
