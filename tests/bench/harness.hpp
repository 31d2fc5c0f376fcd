#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace bench {

/// For the work that is not swept, whose shape suits two threads.
inline constexpr int usual_workers = 2;
/// The threads of each contender. A comparison is made and run under one value of it.
inline int workers = usual_workers;

struct contender {
  std::string name;
  /// One run. Gives a cost, so less is better, and throws if its result is wrong.
  std::function<double()> run;
};

/// Rows of the table. The first contender is weft, and the others are shown as ratios to it. Those
/// named "weft, ..." are no peers. catalogue.cpp says which comparisons are swept and charted.
struct comparison {
  std::string name;
  std::string unit;
  std::vector<contender> contenders;
};

using suite = std::vector<comparison>;

void check(std::int64_t got, std::int64_t expected);

/// A count on a cache line of its own, away from the stack slots that the submitter writes.
struct alignas(64) tally : std::atomic<std::int64_t> {};

class stopwatch {
 public:
  [[nodiscard]] double nanoseconds() const;
  [[nodiscard]] double microseconds() const { return nanoseconds() / 1e3; }
  [[nodiscard]] double milliseconds() const { return nanoseconds() / 1e6; }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// The milliseconds that `work` takes to give `expected`.
double time_checked(const std::function<std::int64_t()>& work, std::int64_t expected);

/// Runs `program work count` as a child process, and gives the cost that it prints.
double run_peer(const std::string& program, const std::string& work, std::int64_t count);

/// `share` is from 0 to 1.
double percentile(std::vector<double> samples, double share);

/// The bytes that malloc has handed out, with its own overhead.
double heap_bytes();

void add_fork_join(suite& all);
void add_loops(suite& all);
void add_short_loops(suite& all);
void add_sort_and_scan(suite& all);
void add_submission(suite& all);
void add_messaging(suite& all);
void add_races(suite& all);
void add_io(suite& all);
void add_copy(suite& all);
void add_tls(suite& all);
void add_latency(suite& all);
void add_memory(suite& all);
void add_idle(suite& all);
void add_tracing(suite& all);

}  // namespace bench
