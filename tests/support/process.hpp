#pragma once

#include <cstdint>

namespace weft::testing {

// Readings of this process, from /proc.

int thread_count();
int descriptor_count();
std::int64_t resident_bytes();

}  // namespace weft::testing
