// A parallel wc: a walk on the main thread, asynchronous reads, and fork-join over large files.

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <string_view>
#include <system_error>
#include <vector>

#include <weft/weft.hpp>

#include "census.hpp"

namespace word_count {
namespace {

constexpr std::string_view usage = R"(Usage: word_count [PATH...]

Prints the lines, words and bytes under each PATH, and then their total. Without a PATH it counts
weft's own sources. A word is a run of bytes other than ASCII white space.

Inside a directory only regular files count, and links are not followed. What cannot be read is
named on standard error and left out, and the exit status is then 1.
)";

std::vector<std::filesystem::path> own_sources() {
  const std::filesystem::path checkout = WEFT_CHECKOUT;
  return {checkout / "coro", checkout / "include",  checkout / "src",
          checkout / "io",   checkout / "examples", checkout / "tests"};
}

/// False if a path could not be read.
bool count_and_print(const std::vector<std::filesystem::path>& roots) {
  using namespace std::chrono_literals;
  console output;
  weft::work_stealing_pool workers({.name = "count"});
  census files(workers, output);

  std::vector<counts> sums;
  {
    // A write to a terminal can block, so it gets a thread of its own. The destructor ends the job.
    weft::thread_pool ticker({.core_threads = 1, .name = "progress"});
    if (::isatty(STDERR_FILENO) != 0) {
      ticker.schedule_at_fixed_rate(100ms, 100ms, [&files] { files.show_progress(); });
    }
    sums = files.take(roots);
  }

  counts total;
  for (std::size_t i = 0; i < roots.size(); ++i) {
    output.show_counts(sums[i], roots[i]);
    total += sums[i];
  }
  output.show_counts(total, "total");
  if (std::fflush(stdout) != 0) throw std::system_error(errno, std::system_category(), "write");
  return !files.missed_a_path();
}

}  // namespace
}  // namespace word_count

int main(int argc, char** argv) try {
  if (argc == 2 && (argv[1] == std::string_view("--help") || argv[1] == std::string_view("-h"))) {
    fmt::print("{}", word_count::usage);
    return 0;
  }
  const std::vector<std::filesystem::path> roots(argv + 1, argv + argc);
  return word_count::count_and_print(roots.empty() ? word_count::own_sources() : roots) ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "word_count: {}\n", error.what());
  return 1;
}
