#include "table.hpp"

#include <spdlog/fmt/fmt.h>

#include <cstdio>
#include <string>
#include <string_view>
#include <utility>

#include "catalogue.hpp"

namespace bench {
namespace {

constexpr std::string_view row_format = "| {:<46} | {:>7} | {:<20} | {:<34} | {:<22} | {:>8} |\n";

std::string with_spread(const quartiles& figure) {
  const int decimals = static_cast<int>(figure.median < 100) + static_cast<int>(figure.median < 10);
  return fmt::format("{1:.{0}f} ({2:.{0}f} to {3:.{0}f})", decimals, figure.median, figure.low,
                     figure.high);
}

std::string speed_up(const score& now, const outcome& fewest_workers) {
  const score* const before = fewest_workers.score_of(now.contender);
  if (before == nullptr || before == &now) return "";
  return fmt::format("{:.2f}", before->cost.median / now.cost.median);
}

}  // namespace

void print_heading() {
  fmt::print(
      "Medians, with quartiles. A ratio is the row's cost over the first row's, round by round.\n"
      "A speed-up is over the same contender with the fewest workers. Work that shows no count of\n"
      "workers has {}, or as many as its name says.\n\n",
      usual_workers);
  fmt::print(row_format, "Work", "Workers", "Contender", "Cost", "Ratio", "Speed-up");
  fmt::print("|{0:-<48}|{0:-<9}|{0:-<22}|{0:-<36}|{0:-<24}|{0:-<10}|\n", "");
}

void print_rows(const sweep& result) {
  std::string name = result.name;
  for (const outcome& step : result.outcomes) {
    std::string count = is_swept(result.name) ? std::to_string(step.workers) : "";
    for (const score& each : step.scores) {
      fmt::print(row_format, std::exchange(name, ""), std::exchange(count, ""), each.contender,
                 with_spread(each.cost) + " " + result.unit,
                 &each == step.scores.data() ? "" : with_spread(each.ratio),
                 speed_up(each, result.outcomes.front()));
    }
  }
  static_cast<void>(std::fflush(stdout));
}

}  // namespace bench
