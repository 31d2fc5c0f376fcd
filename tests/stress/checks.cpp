#include "stress/checks.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include <weft/dump.hpp>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the sanitizers' names.
extern "C" const char* __asan_default_options() { return "abort_on_error=1"; }
extern "C" const char* __ubsan_default_options() { return "abort_on_error=1"; }
extern "C" const char* __tsan_default_options() { return "abort_on_error=1:halt_on_error=1"; }
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace weft::stress {
namespace {

constinit std::atomic<std::uint64_t> round_seed{0};  // Relaxed: only printed.

void print_seed(int signal) {
  constexpr std::string_view lead = "weft_stress: failed in the round with --seed ";
  std::array<char, 80> line{};
  char* end = line.data() + lead.copy(line.data(), lead.size());
  end = std::to_chars(end, &line.back(), round_seed.load(std::memory_order_relaxed)).ptr;
  *end++ = '\n';
  [[maybe_unused]] const auto written =
      ::write(STDERR_FILENO, line.data(), static_cast<std::size_t>(end - line.data()));
  static_cast<void>(std::signal(signal, SIG_DFL));
  static_cast<void>(std::raise(signal));
}

}  // namespace

void print_seed_on_crash() {
  for (const int signal : {SIGABRT, SIGSEGV, SIGBUS, SIGILL, SIGFPE}) {
    // A sanitizer's handler stays: it says more, and then aborts.
    struct sigaction current{};
    ::sigaction(signal, nullptr, &current);
    if (current.sa_handler == SIG_DFL) static_cast<void>(std::signal(signal, &print_seed));
  }
}

void fail(std::string_view what, std::source_location where) noexcept {
  std::cerr << where.file_name() << ':' << where.line() << ": broken: " << what << '\n';
  std::abort();
}

hang_detector::hang_detector(std::chrono::seconds round_timeout)
    : round_timeout_(round_timeout),
      thread_([this](const std::stop_token& stop) { watch(stop); }) {}

void hang_detector::begin_round(std::uint64_t seed) {
  round_seed.store(seed, std::memory_order_relaxed);
  const std::lock_guard lock(mutex_);
  ++rounds_;
  progress_.notify_one();
}

void hang_detector::watch(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  for (;;) {
    const std::int64_t seen = rounds_;
    if (!progress_.wait_for(lock, stop, round_timeout_, [&] { return rounds_ != seen; })) break;
  }
  if (stop.stop_requested()) return;
  // The dump takes locks, which may be what hangs.
  static_cast<void>(std::signal(SIGALRM, &print_seed));
  ::alarm(10);
  std::cerr << "weft_stress: the round hangs.\n";
  std::cerr << dump_tasks();
  fail("every round ends");
}

}  // namespace weft::stress
