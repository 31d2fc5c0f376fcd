#include "console.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <string>
#include <utility>

namespace word_count {
namespace {

/// The name as it is; quoted and escaped if it is empty, or holds a newline or the like.
std::string as_text(const std::string& name) {
  const std::string quoted = fmt::format("{:?}", name);
  return !name.empty() && quoted.size() == name.size() + 2 ? name : quoted;
}

}  // namespace

void console::show_progress(std::int64_t files, std::int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  fmt::print(stderr, "\r{} files, {} MB", files, bytes / 1'000'000);
  progress_shown_ = true;
}

void console::show_error(const std::filesystem::path& path, std::string_view cause) {
  const std::scoped_lock lock(mutex_);
  erase_progress();
  fmt::print(stderr, "word_count: {}: {}\n", as_text(path), cause);
}

void console::show_counts(const counts& found, const std::filesystem::path& name) {
  const std::scoped_lock lock(mutex_);
  erase_progress();
  fmt::print("{:9} {:10} {:12} {}\n", found.lines, found.words, found.bytes, as_text(name));
}

void console::erase_progress() {
  if (std::exchange(progress_shown_, false)) fmt::print(stderr, "\r\x1b[K");
}

}  // namespace word_count
