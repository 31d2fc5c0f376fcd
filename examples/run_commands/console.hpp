#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <weft/io.hpp>
#include <weft/io/process.hpp>

#include "command_lines.hpp"

namespace run_commands {

/// All that is printed while commands run. One command's output is never mixed with another's, nor
/// with the progress line.
class console {
 public:
  console();

  weft::task<> show_start();
  /// `failure` is empty if the command succeeded.
  weft::task<> show_end(const command_line& command, const weft::io::process_result& result,
                        std::string_view failure);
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
  /// The terminal's last line is a command's, and the progress line would overwrite it.
  bool is_mid_line_ = false;
  std::int64_t running_ = 0;
  std::int64_t done_ = 0;
  std::int64_t failed_ = 0;
};

}  // namespace run_commands
