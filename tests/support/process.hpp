#pragma once

#include <cstdint>

namespace weft::testing {

// Readings of this process, from /proc.

int thread_count();
int descriptor_count();
std::int64_t resident_bytes();
/// Times that any thread but the caller has given up or lost the CPU.
std::int64_t context_switches_of_other_threads();

}  // namespace weft::testing
