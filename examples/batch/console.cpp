#include "console.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <utility>

namespace batch {

// Not where the list is being typed.
console::console(bool reads_standard_input)
    : wants_progress_(::isatty(STDERR_FILENO) != 0 &&
                      (!reads_standard_input || ::isatty(STDIN_FILENO) == 0)) {}

weft::task<> console::show_start() {
  const weft::mutex::guard guard = co_await mutex_.lock();
  ++running_;
  co_await draw_progress();
}

weft::task<> console::show_end(bool has_failed, std::string_view output, std::string_view error) {
  const weft::mutex::guard guard = co_await mutex_.lock();
  --running_;
  ++done_;
  if (has_failed) ++failed_;
  co_await print(output_, output);
  co_await print(error_, error);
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

}  // namespace batch
