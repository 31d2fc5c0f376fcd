#pragma once

#include <string>
#include <string_view>

#include <weft/detail/unique_fd.hpp>

namespace weft::detail {

/// A file that a trace is written to. Each failure is a `std::system_error` that names it.
class trace_file {
 public:
  /// Creates or empties it.
  explicit trace_file(std::string path);

  void write(std::string_view text);
  /// Some file systems say only now that they are full.
  void close();

  /// For a file that is written much later, perhaps from another working directory: returns its
  /// absolute path, or throws if it could not be written now. `source` is the setting that names
  /// it.
  static std::string checked_path(const std::string& path, std::string_view source);

 private:
  std::string path_;
  unique_fd fd_;
};

}  // namespace weft::detail
