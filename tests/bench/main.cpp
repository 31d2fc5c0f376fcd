#include <CLI/CLI.hpp>
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cerrno>
#include <exception>
#include <fstream>
#include <iostream>
#include <set>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

#include <weft/cpus.hpp>

#include "catalogue.hpp"
#include "charts.hpp"
#include "sweep.hpp"
#include "table.hpp"

namespace bench {
namespace {

struct command_line {
  std::string filter;
  int rounds = 9;
  std::vector<int> counts = doubling_up_to(weft::available_cpus());
  std::string chart;
  std::string curves;
};

void write_file(const std::string& path, const std::string& text, std::ios::openmode mode) {
  std::ofstream file(path, mode);
  file << text << std::flush;
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot write " + path);
}

std::string compiler_and_machine() {
#ifdef __clang__
  const std::string compiler = fmt::format("clang {}", __clang_major__);
#else
  const std::string compiler = fmt::format("g++ {}", __GNUC__);
#endif
  return fmt::format("Built with {}. CPUs: {}.", compiler, weft::available_cpus());
}

std::vector<std::string> names_containing(const std::string& filter) {
  const suite all = all_comparisons();
  check_catalogue(all);
  std::vector<std::string> names;
  for (const comparison& each : all) {
    if (each.name.find(filter) != std::string::npos) names.push_back(each.name);
  }
  if (names.empty()) throw std::invalid_argument("no work has '" + filter + "' in its name");
  return names;
}

/// Fails now rather than after the run, and leaves the old charts as they are.
void check_charts(const command_line& asked, const std::vector<std::string>& names) {
  const auto has_bar = [](const std::string& name) { return !headline_of(name).empty(); };
  if (!asked.chart.empty() && std::ranges::none_of(names, has_bar)) {
    throw std::invalid_argument("--chart: none of the chosen work is a headline");
  }
  if (!asked.curves.empty() && (asked.counts.size() < 2 || std::ranges::none_of(names, is_swept))) {
    throw std::invalid_argument("--curves needs work that is swept, and two counts of workers");
  }
  for (const std::string& path : {asked.chart, asked.curves}) {
    if (!path.empty()) write_file(path, "", std::ios::app);
  }
}

void run_benchmarks(const command_line& asked) {
  const std::vector<std::string> names = names_containing(asked.filter);
  check_charts(asked, names);
  print_heading();
  std::vector<sweep> results;
  for (const std::string& name : names) {
    results.push_back(run_sweep(name, asked.counts, asked.rounds));
    print_rows(results.back());
  }
  const std::string setting = compiler_and_machine();
  if (!asked.chart.empty()) write_file(asked.chart, draw_bars(results, setting), std::ios::trunc);
  if (!asked.curves.empty())
    write_file(asked.curves, draw_curves(results, setting), std::ios::trunc);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  bench::command_line asked;
  CLI::App app("Times weft beside its peers, and prints one table of ratios.");
  app.add_option("filter", asked.filter, "Run only the work whose name contains this");
  app.add_option("--rounds", asked.rounds, "Timed runs of each contender")
      ->check(CLI::Range(1, 1000))
      ->capture_default_str();
  app.add_option("--workers", asked.counts, "The counts to sweep, with commas between them")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(1, 4096))
      ->capture_default_str();
  app.add_option("--chart", asked.chart, "Write the headlines to this file, as SVG bars");
  app.add_option("--curves", asked.curves, "Write the sweeps to this file, as SVG curves");
  CLI11_PARSE(app, argc, argv);
  const std::set<int> in_order(asked.counts.begin(), asked.counts.end());
  asked.counts.assign(in_order.begin(), in_order.end());
  bench::run_benchmarks(asked);
  return 0;
} catch (const std::invalid_argument& error) {
  std::cerr << "weft_bench: " << error.what() << '\n';
  return 2;
} catch (const std::exception& error) {
  std::cerr << "weft_bench: " << error.what() << '\n';
  return 1;
}
