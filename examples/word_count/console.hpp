#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <string_view>

#include "tally.hpp"

namespace word_count {

/// All that the program prints, from any thread. No line lands on top of the progress line.
class console {
 public:
  /// On standard error, until the next line takes its place.
  void show_progress(std::int64_t files, std::int64_t bytes);
  void show_error(const std::filesystem::path& path, std::string_view cause);
  void show_counts(const counts& found, const std::filesystem::path& name);

 private:
  void erase_progress();

  std::mutex mutex_;
  bool progress_shown_ = false;
};

}  // namespace word_count
