#include "run.hpp"

#include <csignal>
#include <optional>
#include <tuple>
#include <utility>

namespace batch {
namespace {

/// All that a terminal sends, since it does not reach children in process groups of their own.
weft::io::signal_set signals_that_end_us() {
  const bool is_under_nohup = std::signal(SIGHUP, SIG_IGN) == SIG_IGN;
  if (is_under_nohup) return {SIGINT, SIGQUIT, SIGTERM};
  return {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
}

/// Returns the signal that came first, if any.
weft::task<std::optional<int>> run_until_signal(weft::task<> work, console& screen) {
  weft::io::signal_set signals = signals_that_end_us();
  const auto ended = co_await weft::as_result(weft::when_any(std::move(work), signals.wait()));
  co_await screen.erase_progress();
  co_return std::get<1>(ended.value());
}

}  // namespace

int run(weft::task<> work, console& screen) {
  if (const std::optional<int> signal =
          weft::sync_wait(run_until_signal(std::move(work), screen))) {
    // Die of it, or a shell's loop would go on after Ctrl-C.
    std::signal(*signal, SIG_DFL);
    std::raise(*signal);
    return 128 + *signal;
  }
  return screen.has_failures() ? 1 : 0;
}

}  // namespace batch
