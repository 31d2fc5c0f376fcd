// The linker's --wrap sends the library's calls of these functions here.

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include <atomic>
#include <cstddef>

#include "counter.hpp"

namespace counts {
namespace {

std::atomic<int> pretended_cpus{1};

bool is_futex_wake(long operation) noexcept {
  const int command = static_cast<int>(operation) & FUTEX_CMD_MASK;
  return command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET;
}

}  // namespace

void pretend_cpus(int cpus) noexcept { pretended_cpus = cpus; }

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

long __real_syscall(long number, ...);
int __real_eventfd_write(int fd, eventfd_t value);

// Like syscall() itself, it passes on six arguments however many it was given.
long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f) {
  if (number == SYS_futex && is_futex_wake(b)) record(wake_up);
  if (number == SYS_membarrier && static_cast<int>(a) == MEMBARRIER_CMD_PRIVATE_EXPEDITED) {
    record(membarrier);
  }
  return __real_syscall(number, a, b, c, d, e, f);
}

int __wrap_eventfd_write(int fd, eventfd_t value) {
  record(wake_up);
  return __real_eventfd_write(fd, value);
}

int __wrap_sched_getaffinity(pid_t, std::size_t bytes, cpu_set_t* mask) {
  CPU_ZERO_S(bytes, mask);
  for (int cpu = 0; cpu < pretended_cpus; ++cpu) CPU_SET_S(cpu, bytes, mask);
  return 0;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace counts
