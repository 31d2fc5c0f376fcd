#include "support/process.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

namespace weft::testing {
namespace {

namespace fs = std::filesystem;

int entries_in(const char* folder) {
  return static_cast<int>(std::distance(fs::directory_iterator(folder), {}));
}

std::int64_t status_field(const fs::path& file, const std::string& name) {
  std::ifstream status(file);
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(name + ":")) return std::stoll(line.substr(name.size() + 1));
  }
  return 0;
}

}  // namespace

int thread_count() { return entries_in("/proc/self/task"); }

int descriptor_count() { return entries_in("/proc/self/fd") - 1; }  // Less the listing's own.

std::int64_t resident_bytes() { return status_field("/proc/self/status", "VmRSS") * 1024; }

std::int64_t context_switches_of_other_threads() {
  std::int64_t total = 0;
  for (const fs::directory_entry& thread : fs::directory_iterator("/proc/self/task")) {
    if (thread.path().filename() == std::to_string(::gettid())) continue;
    total += status_field(thread.path() / "status", "voluntary_ctxt_switches") +
             status_field(thread.path() / "status", "nonvoluntary_ctxt_switches");
  }
  return total;
}

}  // namespace weft::testing
