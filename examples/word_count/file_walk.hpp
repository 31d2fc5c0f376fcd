#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <system_error>
#include <vector>

namespace word_count {

/// Lists the files under a path, with one directory open at a time. Its calls block.
///
/// The path itself may be a link, a pipe or a device. Below it only regular files and directories
/// count, so the walk neither goes round in circles nor waits for a pipe's writer.
class file_walk {
 public:
  using error_handler = std::function<void(const std::filesystem::path&, std::error_code)>;

  /// The walk goes on after an error.
  file_walk(std::filesystem::path root, error_handler on_error);

  /// Empty at the end.
  std::optional<std::filesystem::path> next();

 private:
  std::optional<std::filesystem::directory_entry> next_entry();

  error_handler on_error_;
  std::optional<std::filesystem::path> named_file_;
  std::vector<std::filesystem::path> directories_left_;
  std::filesystem::path directory_;
  std::filesystem::directory_iterator position_;
};

}  // namespace word_count
