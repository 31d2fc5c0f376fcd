#pragma once

#include <cstdint>
#include <span>

namespace bench::with_boost {

void sort(std::span<std::uint64_t> keys);

}  // namespace bench::with_boost
