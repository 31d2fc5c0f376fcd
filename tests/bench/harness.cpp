#include "harness.hpp"

#include <malloc.h>
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <thread>

namespace bench {
namespace {

std::string with_spread(const std::vector<double>& samples) {
  const double median = percentile(samples, 0.5);
  const int decimals = static_cast<int>(median < 100) + static_cast<int>(median < 10);
  return fmt::format("{1:.{0}f} ({2:.{0}f} to {3:.{0}f})", decimals, median,
                     percentile(samples, 0.25), percentile(samples, 0.75));
}

}  // namespace

void print_heading() {
  fmt::print(
      "Medians, with quartiles. A ratio is the row's cost over the first row's, round by "
      "round.\n\n");
  fmt::print("| {:<46} | {:<20} | {:<34} | {:<22} |\n", "Work", "Contender", "Cost", "Ratio");
  fmt::print("|{0:-<48}|{0:-<22}|{0:-<36}|{0:-<24}|\n", "");
}

void run(const comparison& rows, int rounds) {
  const std::size_t count = rows.contenders.size();
  std::vector<std::vector<double>> costs(count);
  for (int round = 0; round <= rounds; ++round) {
    for (std::size_t turn = 0; turn < count; ++turn) {
      const std::size_t i = (turn + static_cast<std::size_t>(round)) % count;
      // The last contender's idle threads may still be spinning.
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      const double cost = rows.contenders[i].run();
      if (round > 0) costs[i].push_back(cost);
    }
  }
  for (std::size_t i = 0; i < count; ++i) {
    std::vector<double> ratios(costs[i].size());
    std::ranges::transform(costs[i], costs[0], ratios.begin(), std::divides<>());
    fmt::print("| {:<46} | {:<20} | {:<34} | {:<22} |\n", i == 0 ? rows.name : "",
               rows.contenders[i].name, with_spread(costs[i]) + " " + rows.unit,
               i == 0 ? "" : with_spread(ratios));
  }
  static_cast<void>(std::fflush(stdout));
}

void check(std::int64_t got, std::int64_t expected) {
  if (got != expected) throw std::runtime_error(fmt::format("got {}, not {}", got, expected));
}

double stopwatch::nanoseconds() const {
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start_)
      .count();
}

double time_checked(const std::function<std::int64_t()>& work, std::int64_t expected) {
  const stopwatch watch;
  check(work(), expected);
  return watch.milliseconds();
}

double run_peer(const std::string& program, const std::string& work, std::int64_t count) {
  const std::string command = fmt::format("{} {} {}", program, work, count);
  std::FILE* const output = ::popen(command.c_str(), "r");
  if (output == nullptr) throw std::runtime_error("cannot run " + command);
  std::string text(64, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), output));
  if (::pclose(output) != 0) throw std::runtime_error(command + " failed");
  return std::stod(text);
}

double percentile(std::vector<double> samples, double share) {
  std::ranges::sort(samples);
  return samples[static_cast<std::size_t>(
      std::lround(share * static_cast<double>(samples.size() - 1)))];
}

double heap_bytes() {
  const struct mallinfo2 heap = ::mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

}  // namespace bench
