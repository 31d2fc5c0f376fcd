#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include <weft/weft.hpp>

#include "console.hpp"
#include "tally.hpp"

namespace word_count {

/// Counts the files under some paths. The calling thread walks the directories and adds up the
/// results, so neither needs a lock; the workers read and count.
class census {
 public:
  census(weft::executor& workers, console& output) : workers_(workers), output_(output) {}

  /// Blocks, and gives the counts under each of `roots`. What cannot be read is named and left out.
  std::vector<counts> take(std::span<const std::filesystem::path> roots);

  [[nodiscard]] bool missed_a_path() const { return missed_a_path_; }
  /// From any thread.
  void show_progress() const { output_.show_progress(files_read_, bytes_read_); }

 private:
  weft::task<> walk(const std::filesystem::path& root, counts& sum, weft::scope& files);
  weft::task<> add_file(std::filesystem::path path, bool was_named, counts& sum,
                        weft::semaphore::guard permit);
  void miss(const std::filesystem::path& path, std::string_view cause);

  weft::executor& workers_;
  console& output_;
  weft::semaphore open_files_{16};
  bool missed_a_path_ = false;
  std::atomic<std::int64_t> files_read_ = 0;
  std::atomic<std::int64_t> bytes_read_ = 0;
};

}  // namespace word_count
