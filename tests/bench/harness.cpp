#include "harness.hpp"

#include <malloc.h>
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <stdexcept>

namespace bench {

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
