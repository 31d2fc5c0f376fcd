#pragma once

#include <atomic>
#include <cstdint>

#include <weft/coro/duration.hpp>

namespace weft::detail {

using futex_word = std::atomic<std::uint32_t>;

/// Sleeps while `word` holds `expected`, until `deadline` at most. May return for no reason.
void futex_wait(const futex_word& word, std::uint32_t expected,
                time_point deadline = time_point::max()) noexcept;

/// These never read `word`, so a woken thread may already have freed it.
void futex_wake_one(const futex_word* word) noexcept;
void futex_wake_all(const futex_word* word) noexcept;

/// One step of a short spin.
inline void cpu_relax() noexcept {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace weft::detail
