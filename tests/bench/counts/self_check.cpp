#include "self_check.hpp"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <stdexcept>
#include <string>

#include "counter.hpp"
#include "platform/cpu_set.hpp"
#include "uncounted.hpp"
#include "workloads.hpp"

namespace counts {
namespace {

constexpr int turns = 100;

struct alignas(line_bytes) test_line {
  volatile int plain;
  std::atomic<int> atomic;
};

test_line one_line;
test_line other_line;

void write_plain() { one_line.plain = 1; }
void write_atomic() { ++one_line.atomic; }
void write_other_line() { other_line.plain = 1; }
void read_plain() { [[maybe_unused]] const int seen = one_line.plain; }

template <std::uint32_t Connection>
void write_as() {
  write_for_connection(Connection);
  one_line.plain = 1;
}

void wake_twice() {
  ::syscall(SYS_futex, &other_line.atomic, FUTEX_WAKE_PRIVATE, 1);
  const int fd = ::eventfd(0, EFD_CLOEXEC);
  ::eventfd_write(fd, 1);
  ::close(fd);
}

void call_membarrier() { ::syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0); }

totals in_turns(void (*first)(), void (*second)()) {
  reset();
  start_counting();
  take_turns(first, second, turns);
  return stop_counting();
}

void expect_count(const std::string& what, std::int64_t got, int expected) {
  if (got == expected) return;
  throw std::runtime_error("self-check: " + what + ": counted " + std::to_string(got) + ", not " +
                           std::to_string(expected));
}

}  // namespace

void check_the_counter() {
  // The very first write takes the line from nobody.
  const totals one = in_turns(write_plain, write_atomic);
  expect_count("writes to one line", one.events[shared_write], (2 * turns) - 1);
  expect_count("the busiest line", one.busiest_line, (2 * turns) - 1);
  expect_count("threads", one.threads, 2);
  expect_count("sites", std::ssize(one.shared_sites), 2);
  expect_count("writes to separate lines",
               in_turns(write_plain, write_other_line).events[shared_write], 0);
  expect_count("writes beside a reader", in_turns(write_plain, read_plain).events[shared_write],
               turns - 1);

  expect_count("two connections", in_turns(write_as<1>, write_as<2>).events[cross_connection_write],
               (2 * turns) - 1);
  expect_count("a connection that moves",
               in_turns(write_as<1>, write_as<1>).events[cross_connection_write], 0);

  const totals calls = in_turns(wake_twice, call_membarrier);
  expect_count("wake-ups", calls.events[wake_up], 2 * turns);
  expect_count("membarrier calls", calls.events[membarrier], turns);

  pretend_cpus(3);
  expect_count("CPUs", weft::detail::cpu_set::of_this_thread().count(), 3);
  reset();
  if (wide_fork(3).counted.events[steal_attempt] < 2) {
    throw std::runtime_error(
        "self-check: two steals went uncounted. Does CMakeLists.txt name the file that defines "
        "worker::steal_from?");
  }
}

}  // namespace counts
