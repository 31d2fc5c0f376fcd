#include "file_walk.hpp"

#include <utility>

namespace word_count {

namespace fs = std::filesystem;

file_walk::file_walk(fs::path root, error_handler on_error) : on_error_(std::move(on_error)) {
  std::error_code ignored;  // Opening it as a file will name the cause.
  if (fs::is_directory(root, ignored)) {
    directories_left_.push_back(std::move(root));
  } else {
    named_file_ = std::move(root);
  }
}

std::optional<fs::path> file_walk::next() {
  if (named_file_) return std::exchange(named_file_, std::nullopt);
  while (const std::optional<fs::directory_entry> entry = next_entry()) {
    std::error_code error;
    const fs::file_type type = entry->symlink_status(error).type();
    if (type == fs::file_type::regular) return entry->path();
    if (type == fs::file_type::directory) directories_left_.push_back(entry->path());
    if (error) on_error_(entry->path(), error);
  }
  return std::nullopt;
}

std::optional<fs::directory_entry> file_walk::next_entry() {
  std::error_code error;
  while (position_ == fs::directory_iterator()) {
    if (directories_left_.empty()) return std::nullopt;
    directory_ = std::move(directories_left_.back());
    directories_left_.pop_back();
    position_ = fs::directory_iterator(directory_, error);
    if (error) on_error_(directory_, error);
  }
  fs::directory_entry entry = *position_;
  position_.increment(error);  // An error ends this directory.
  if (error) on_error_(directory_, error);
  return entry;
}

}  // namespace word_count
