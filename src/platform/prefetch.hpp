#pragma once

#include <cstddef>

#include <weft/coro/detail/atomics.hpp>

namespace weft::detail {

/// Starts to take `size` bytes from the core that last wrote them. Never faults.
inline void prefetch_to_write(const void* memory, std::size_t size) noexcept {
  for (std::size_t offset = 0; offset < size + cache_line - 1; offset += cache_line) {
    const char* const line = static_cast<const char*>(memory) + (offset < size ? offset : size - 1);
#if defined(__x86_64__)
    // Without a -march flag the builtin only asks for a copy to read.
    asm("prefetchw (%0)" : : "r"(line));
#else
    __builtin_prefetch(line, 1);
#endif
  }
}

}  // namespace weft::detail
