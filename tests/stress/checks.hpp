#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <source_location>
#include <string_view>
#include <thread>

// The ways in which a round fails. Each ends the program, and prints the round's seed.

namespace weft::stress {

/// Makes a crash or a sanitizer's report print the seed too.
void print_seed_on_crash();

[[noreturn]] void fail(std::string_view what,
                       std::source_location where = std::source_location::current()) noexcept;

inline void check(bool holds, std::string_view promise,
                  std::source_location where = std::source_location::current()) noexcept {
  if (!holds) fail(promise, where);
}

/// Fails, with the task dump, if a round lasts longer than `round_timeout`.
class hang_detector {
 public:
  explicit hang_detector(std::chrono::seconds round_timeout);

  void begin_round(std::uint64_t seed);

 private:
  void watch(const std::stop_token& stop);

  std::chrono::seconds round_timeout_;
  std::mutex mutex_;
  std::condition_variable_any progress_;
  std::int64_t rounds_ = 0;
  std::jthread thread_;
};

}  // namespace weft::stress
