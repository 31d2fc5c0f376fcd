#include "support/process.hpp"

#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>
#include <string>
#include <thread>

namespace weft::testing {
namespace {

namespace fs = std::filesystem;

int entries_in(const char* folder) {
  return static_cast<int>(std::distance(fs::directory_iterator(folder), {}));
}

/// Empty for a thread that has just ended.
std::string status_field(const fs::path& task, const std::string& name) {
  std::ifstream status(task / "status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(name + ":\t")) return line.substr(name.size() + 2);
  }
  return {};
}

/// How often each thread but the caller has gone to sleep, if all of them sleep now.
std::optional<std::string> sleeps_of_other_threads() {
  std::string counts;
  for (const fs::directory_entry& thread : fs::directory_iterator("/proc/self/task")) {
    if (thread.path().filename() == std::to_string(::gettid())) continue;
    if (!status_field(thread, "State").starts_with('S')) return std::nullopt;
    counts += status_field(thread, "voluntary_ctxt_switches") + ' ';
  }
  return counts;
}

}  // namespace

int thread_count() { return entries_in("/proc/self/task"); }

int descriptor_count() { return entries_in("/proc/self/fd") - 1; }  // Less the listing's own.

std::int64_t resident_bytes() { return std::stoll(status_field("/proc/self", "VmRSS")) * 1024; }

bool other_threads_fall_silent() {
  for (int span = 0; span < 120; ++span) {
    const std::optional<std::string> before = sleeps_of_other_threads();
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
    if (before.has_value() && sleeps_of_other_threads() == before) return true;
  }
  return false;
}

}  // namespace weft::testing
