#include "support/process.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iterator>

namespace weft::testing {
namespace {

namespace fs = std::filesystem;

int entries_in(const char* folder) {
  return static_cast<int>(std::distance(fs::directory_iterator(folder), {}));
}

}  // namespace

int thread_count() { return entries_in("/proc/self/task"); }

int descriptor_count() { return entries_in("/proc/self/fd") - 1; }  // Less the listing's own.

std::int64_t resident_bytes() {
  std::int64_t all_pages = 0;
  std::int64_t resident_pages = 0;
  std::ifstream sizes("/proc/self/statm");
  sizes.exceptions(std::ios::failbit);
  sizes >> all_pages >> resident_pages;
  return resident_pages * ::sysconf(_SC_PAGESIZE);
}

}  // namespace weft::testing
