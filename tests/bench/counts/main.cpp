#include <CLI/CLI.hpp>
#include <spdlog/fmt/fmt.h>
#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "counter.hpp"
#include "self_check.hpp"
#include "sites.hpp"
#include "workloads.hpp"

namespace counts {
namespace {

constexpr std::string_view row_format =
    "| {:<33} | {:<7} | {:>7} | {:>7} | {:>10} | {:>8} | {:>14} | {:>13} | {:>12} | {:>16} |\n";

/// Each worker that does I/O has descriptors of its own.
void allow_many_files() {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
}

void print_heading() {
  fmt::print(
      "Medians, for each unit of work. A shared write takes its cache line from another thread.\n"
      "Threads are those that made one. The busiest line is the one that had the most.\n\n");
  fmt::print(row_format, "Work", "Unit", "Workers", "Threads", "membarrier", "Wake-ups",
             "Steal attempts", "Shared writes", "Busiest line", "Cross-connection");
  fmt::print(
      "|{0:-<35}|{0:-<9}|{0:-<9}|{0:-<9}|{0:-<12}|{0:-<10}|{0:-<16}|{0:-<15}|{0:-<14}|{0:-<18}|\n",
      "");
}

/// With at least two significant digits.
std::string per_unit(std::int64_t count, std::int64_t units) {
  if (count == 0) return "0";
  const double each = static_cast<double>(count) / static_cast<double>(units);
  return fmt::format("{:.{}f}", each,
                     std::max(0, 1 - static_cast<int>(std::floor(std::log10(each)))));
}

template <class Figure>
std::int64_t median_of(const std::vector<measurement>& runs, Figure figure) {
  std::vector<std::int64_t> figures;
  figures.reserve(runs.size());
  for (const measurement& run : runs) figures.push_back(std::invoke(figure, run.counted));
  std::ranges::sort(figures);
  return figures[figures.size() / 2];
}

void print_row(const workload& work, int workers, const std::vector<measurement>& runs) {
  const std::int64_t units = runs.front().units;
  const auto each = [&](event kind) {
    return per_unit(median_of(runs, [=](const totals& run) { return run.events[kind]; }), units);
  };
  fmt::print(row_format, work.name, work.unit, workers, median_of(runs, &totals::threads),
             each(membarrier), each(wake_up), each(steal_attempt), each(shared_write),
             per_unit(median_of(runs, &totals::busiest_line), units), each(cross_connection_write));
  static_cast<void>(std::fflush(stdout));
}

std::string list_sites(const std::string& title, const std::vector<measurement>& runs,
                       std::vector<site> totals::* kind, int most) {
  std::vector<site> sites;
  std::int64_t units = 0;
  for (const measurement& run : runs) {
    sites.insert(sites.end(), (run.counted.*kind).begin(), (run.counted.*kind).end());
    units += run.units;
  }
  if (most == 0 || sites.empty()) return "";
  std::string text = "\n" + title + "\n";
  for (const source_site& each : top_places(sites, most)) {
    text += fmt::format("{:>10}  {}\n", per_unit(each.count, units), each.place);
  }
  return text;
}

std::vector<measurement> repeat(const workload& work, int workers, int rounds) {
  pretend_cpus(workers);
  std::vector<measurement> runs;
  for (int round = 0; round < rounds; ++round) {
    reset();
    runs.push_back(work.run(workers));
  }
  return runs;
}

}  // namespace
}  // namespace counts

int main(int argc, char** argv) try {
  std::string filter;
  std::vector<int> worker_counts{2, 16, 128};
  int rounds = 3;
  int most_sites = 0;
  CLI::App app("Counts what weft does for each task, job or message as its workers grow.");
  app.add_option("filter", filter, "Run only the work whose name contains this");
  app.add_option("--workers", worker_counts, "The sizes of the pool, with commas between them")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(1, 1024))
      ->capture_default_str();
  app.add_option("--rounds", rounds, "Runs of each row")
      ->check(CLI::Range(1, 100))
      ->capture_default_str();
  app.add_option("--sites", most_sites, "List this many source lines that make each row's writes")
      ->check(CLI::Range(0, 1000));
  CLI11_PARSE(app, argc, argv);

  std::vector<counts::workload> chosen;
  std::ranges::copy_if(counts::all_workloads(), std::back_inserter(chosen), [&](const auto& each) {
    return each.name.find(filter) != std::string_view::npos;
  });
  if (chosen.empty()) {
    std::cerr << "weft_counts: no work has '" << filter << "' in its name\n";
    return 2;
  }
  counts::allow_many_files();
  counts::check_the_counter();
  counts::print_heading();
  std::string sites;
  for (const counts::workload& work : chosen) {
    for (const int workers : worker_counts) {
      const std::vector<counts::measurement> runs = counts::repeat(work, workers, rounds);
      counts::print_row(work, workers, runs);
      const std::string row = fmt::format("{}, {} workers: ", work.name, workers);
      sites += counts::list_sites(row + "shared writes", runs, &counts::totals::shared_sites,
                                  most_sites);
      sites += counts::list_sites(row + "cross-connection writes", runs,
                                  &counts::totals::cross_connection_sites, most_sites);
    }
  }
  std::cout << sites;
  return 0;
} catch (const std::exception& error) {
  std::cerr << "weft_counts: " << error.what() << '\n';
  return 1;
}
