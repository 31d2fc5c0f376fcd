#pragma once

#include <cstdint>

namespace weft::testing {

// Readings of this process, from /proc.

int thread_count();
int descriptor_count();
std::int64_t resident_bytes();

/// Waits for a quarter of a second in which no thread but the caller runs at all. A busy machine
/// only delays that. With a thread that spins or polls it never comes, and this gives false.
bool other_threads_fall_silent();

}  // namespace weft::testing
