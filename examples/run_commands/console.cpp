#include "console.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <utility>

namespace run_commands {

// Not where commands are being typed.
console::console() : wants_progress_(::isatty(STDERR_FILENO) != 0 && ::isatty(STDIN_FILENO) == 0) {}

weft::task<> console::show_start() {
  const weft::mutex::guard guard = co_await mutex_.lock();
  ++running_;
  co_await draw_progress();
}

weft::task<> console::show_end(const command_line& command, const weft::io::process_result& result,
                               std::string_view failure) {
  const weft::mutex::guard guard = co_await mutex_.lock();
  --running_;
  ++done_;
  co_await print(output_, result.output);
  co_await print(error_, result.error);
  if (!failure.empty()) {
    ++failed_;
    // Quoted and escaped, so that a terminal takes none of it for a control sequence.
    const std::string report =
        fmt::format("run_commands: line {}: {:?}: {}\n", command.number, command.text, failure);
    co_await print(error_, report);
  }
  co_await draw_progress();
}

weft::task<> console::erase_progress() {
  if (std::exchange(is_progress_shown_, false)) co_await error_.write_all("\r\x1b[K");
}

weft::task<> console::draw_progress() {
  if (!wants_progress_ || is_mid_line_) co_return;
  const std::string line =
      fmt::format("\r{} running, {} done, {} failed\x1b[K", running_, done_, failed_);
  is_progress_shown_ = true;
  co_await error_.write_all(line);
}

weft::task<> console::print(weft::io::file& stream, std::string_view text) {
  if (text.empty()) co_return;
  co_await erase_progress();
  co_await stream.write_all(text);
  if (::isatty(stream.native_handle()) != 0) is_mid_line_ = !text.ends_with('\n');
}

}  // namespace run_commands
