// The two system calls that the lock-free code rests on.

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <ctime>

#include <weft/coro/detail/atomics.hpp>
#include <weft/coro/detail/checks.hpp>
#include <weft/coro/detail/futex.hpp>

// ThreadSanitizer holds a signal back until its thread next calls into the sanitizer, which one
// that sleeps in a raw system call never does. These hooks (clang 19) tell it that the call blocks.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
[[gnu::weak]] void __sanitizer_syscall_pre_impl_futex(long, long, long, long, long, long);
[[gnu::weak]] void __sanitizer_syscall_post_impl_futex(long, long, long, long, long, long, long);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace weft::detail {
namespace {

void futex(const futex_word* word, int operation, std::uint32_t value,
           const timespec* deadline) noexcept {
  const int saved = errno;  // A lock may be taken between a failed call and its reader.
  const bool sanitized = __sanitizer_syscall_pre_impl_futex != nullptr;
  if (sanitized) __sanitizer_syscall_pre_impl_futex(0, 0, 0, 0, 0, 0);
  ::syscall(SYS_futex, word, operation | FUTEX_PRIVATE_FLAG, value, deadline, nullptr,
            FUTEX_BITSET_MATCH_ANY);
  if (sanitized) __sanitizer_syscall_post_impl_futex(0, 0, 0, 0, 0, 0, 0);
  errno = saved;
}

bool membarrier(int command) noexcept { return ::syscall(SYS_membarrier, command, 0, 0) == 0; }

}  // namespace

void futex_wait(const futex_word& word, std::uint32_t expected, time_point deadline) noexcept {
  constexpr std::int64_t second = 1'000'000'000;
  const std::int64_t ticks = deadline.time_since_epoch().count();
  const timespec until{.tv_sec = ticks / second, .tv_nsec = ticks % second};
  futex(&word, FUTEX_WAIT_BITSET, expected, deadline == time_point::max() ? nullptr : &until);
}

void futex_wake_one(const futex_word* word) noexcept { futex(word, FUTEX_WAKE, 1, nullptr); }

void futex_wake_all(const futex_word* word) noexcept { futex(word, FUTEX_WAKE, INT_MAX, nullptr); }

bool native_atomics::has_heavy_fence() noexcept {
  return membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

void native_atomics::heavy_fence() noexcept {
  if (!membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) {
    die("membarrier was denied after a work_stealing_pool was made. Allow it in the seccomp "
        "filter, or install the filter before making the pool.");
  }
}

}  // namespace weft::detail
