#pragma once

#include <cstdint>
#include <string_view>

#include <weft/io.hpp>

namespace batch {

/// All that is printed while jobs run. One job's output is never mixed with another's, nor with the
/// progress line, which standard error gets if it is a terminal.
class console {
 public:
  explicit console(bool reads_standard_input);

  weft::task<> show_start();
  weft::task<> show_end(bool has_failed, std::string_view output, std::string_view error = {});
  /// Once all else has ended.
  weft::task<> erase_progress();

  [[nodiscard]] bool has_failures() const noexcept { return failed_ > 0; }

 private:
  weft::task<> draw_progress();
  weft::task<> print(weft::io::file& stream, std::string_view text);

  weft::io::file output_ = weft::io::standard_output();
  weft::io::file error_ = weft::io::standard_error();
  const bool wants_progress_;

  weft::mutex mutex_;  // Guards the streams, and all below.
  bool is_progress_shown_ = false;
  /// The terminal's last line is a job's, and the progress line would overwrite it.
  bool is_mid_line_ = false;
  std::int64_t running_ = 0;
  std::int64_t done_ = 0;
  std::int64_t failed_ = 0;
};

}  // namespace batch
