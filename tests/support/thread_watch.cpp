#include "support/thread_watch.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <system_error>
#include <thread>

#include "support/thread_sanitizer.hpp"

namespace weft::testing {
namespace {

/// Longer than any test may run, and shorter than the hour that stands for "never" in the tests.
constexpr std::chrono::minutes beyond_any_test{30};

std::vector<pid_t> other_thread_ids() {
  std::vector<pid_t> ids;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/task")) {
    ids.push_back(std::stoi(entry.path().filename()));
  }
  std::erase(ids, ::gettid());
  return ids;
}

/// Empty for a thread that has ended.
std::string thread_file(pid_t thread, const char* name) {
  std::ostringstream text;
  text << std::ifstream("/proc/self/task/" + std::to_string(thread) + '/' + name).rdbuf();
  return text.str();
}

/// How often each of `threads` has left its CPU, if all of them sleep. One that has been woken
/// still shows its old system call until a CPU takes it up, but no longer this state.
std::optional<std::string> switches_if_asleep(const std::vector<pid_t>& threads) {
  std::string counts;
  for (const pid_t thread : threads) {
    const std::string status = thread_file(thread, "status");
    if (status.find("\nState:\tS") == std::string::npos) return {};
    counts += status.substr(status.find("voluntary_ctxt_switches"));
  }
  return counts;
}

/// Through the kernel, because the owner of that memory may wake and reuse it at any moment.
std::optional<time_point> read_deadline(std::uint64_t address) {
  timespec value{};
  const int memory = ::open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
  if (memory < 0) throw std::system_error(errno, std::system_category(), "/proc/self/mem");
  const ssize_t size = ::pread(memory, &value, sizeof value, static_cast<off_t>(address));
  ::close(memory);
  constexpr auto latest = std::chrono::floor<std::chrono::seconds>(time_point::duration::max());
  if (size != sizeof value || value.tv_sec < 0 || value.tv_sec >= latest.count()) return {};
  return time_point(std::chrono::seconds(value.tv_sec) +
                    std::chrono::nanoseconds(value.tv_nsec % 1'000'000'000));
}

struct call_numbers {
  std::int64_t futex;
  std::int64_t restart;
};

/// Under qemu-user, /proc shows the calls of the host. A thread that reads its own sees that
/// `read`.
call_numbers kernel_call_numbers() {
  constexpr int read_on_x86_64 = 0;
  if (std::stoi(thread_file(::gettid(), "syscall")) == read_on_x86_64) return {202, 219};
  return {SYS_futex, SYS_restart_syscall};
}

/// When `thread` will wake by itself, if it sleeps on a futex.
std::optional<time_point> futex_deadline(pid_t thread) {
  static const call_numbers calls = kernel_call_numbers();
  std::istringstream call(thread_file(thread, "syscall"));
  std::int64_t number = 0;
  std::uint64_t word = 0;
  std::uint64_t operation = 0;
  std::uint64_t expected = 0;
  std::uint64_t timeout = 0;
  if (!(call >> number >> std::hex >> word >> operation >> expected >> timeout)) return {};
  const int command = static_cast<int>(operation) & ~FUTEX_PRIVATE_FLAG;
  if (timeout == 0) {
    const int kind = command & ~FUTEX_CLOCK_REALTIME;
    if (number == calls.futex && (kind == FUTEX_WAIT || kind == FUTEX_WAIT_BITSET)) {
      return time_point::max();
    }
    return {};
  }
  // Once the process has been stopped and continued, a timed wait goes on as restart_syscall.
  if (number != calls.futex && number != calls.restart) return {};
  return command == FUTEX_WAIT_BITSET ? read_deadline(timeout) : std::nullopt;
}

}  // namespace

thread_watch::thread_watch() {
  if (!std::ifstream("/proc/self/syscall")) {
    throw std::system_error(errno, std::system_category(), "/proc/self/syscall");
  }
  // ThreadSanitizer starts a polling thread of its own along with the program's first.
  if (under_thread_sanitizer) std::thread([] {}).join();
  ignored_ = other_thread_ids();
}

std::vector<pid_t> thread_watch::watched() const {
  std::vector<pid_t> threads = other_thread_ids();
  for (const pid_t each : ignored_) std::erase(threads, each);
  return threads;
}

std::optional<thread_watch::deadlines> thread_watch::all_blocked() const {
  const std::vector<pid_t> threads = watched();
  const std::optional<std::string> switches = switches_if_asleep(threads);
  if (!switches) return {};
  deadlines found;
  for (const pid_t thread : threads) {
    const std::optional<time_point> deadline = futex_deadline(thread);
    if (!deadline || *deadline < std::chrono::steady_clock::now() + beyond_any_test) return {};
    found.push_back(*deadline);
  }
  // One may have woken a thread that was already looked at, and then have blocked or ended.
  if (switches_if_asleep(threads) != switches || watched() != threads) return {};
  std::ranges::sort(found);
  return found;
}

thread_watch::deadlines thread_watch::wait_until_blocked() const {
  for (;; std::this_thread::yield()) {
    if (const std::optional<deadlines> found = all_blocked()) return *found;
  }
}

void wait_until_other_threads_sleep() {
  for (;; std::this_thread::yield()) {
    const std::vector<pid_t> threads = other_thread_ids();
    const std::optional<std::string> switches = switches_if_asleep(threads);
    if (switches && switches_if_asleep(threads) == switches && other_thread_ids() == threads) {
      return;
    }
  }
}

}  // namespace weft::testing
