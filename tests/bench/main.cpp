#include <CLI/CLI.hpp>

#include <exception>
#include <iostream>
#include <string>

#include "harness.hpp"

int main(int argc, char** argv) try {
  std::string filter;
  int rounds = 9;
  CLI::App app("Times weft beside its peers, and prints one table of ratios.");
  app.add_option("filter", filter, "Run only the work whose name contains this");
  app.add_option("--rounds", rounds, "Timed runs of each contender")
      ->check(CLI::Range(1, 1000))
      ->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  bench::suite all;
  for (const auto add :
       {bench::add_fork_join, bench::add_loops, bench::add_sort_and_scan, bench::add_submission,
        bench::add_messaging, bench::add_races, bench::add_io, bench::add_copy, bench::add_tls,
        bench::add_latency, bench::add_memory, bench::add_idle}) {
    add(all);
  }
  std::erase_if(all, [&](const auto& each) { return each.name.find(filter) == std::string::npos; });
  if (all.empty()) {
    std::cerr << "weft_bench: no work has '" << filter << "' in its name\n";
    return 2;
  }
  bench::print_heading();
  for (const bench::comparison& each : all) bench::run(each, rounds);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "weft_bench: " << error.what() << '\n';
  return 1;
}
