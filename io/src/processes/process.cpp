#include <unistd.h>

#include <cstring>
#include <stdexcept>
#include <string>
#include <utility>

#include <weft/coro/yield.hpp>
#include <weft/io/process.hpp>

#include "processes/child_process.hpp"
#include "processes/spawn.hpp"
#include "system.hpp"

namespace weft::io {

std::string exit_status::to_string() const {
  if (!signal.has_value()) return "exit status " + std::to_string(code.value());
  const std::string text = "signal " + std::to_string(*signal);
  const char* const description = ::sigdescr_np(*signal);
  return description != nullptr ? text + " (" + description + ")" : text;
}

process& process::operator=(process&& other) noexcept {
  process taken(std::move(other));
  std::swap(pipes_, taken.pipes_);
  std::swap(child_, taken.child_);
  return *this;
}

task<process> process::start(command program, process_options options) {
  // Starting takes several time slices, so other work gets a turn before each.
  detail::status turn = co_await detail::try_await(yield());
  co_await detail::propagate(turn);
  process started;
  started.child_ =
      detail::spawn_child(detail::command_access::settings(program), options, started.pipes_);
  co_return started;
}

task<exit_status> process::wait() { return detail::child_process::wait(child()); }

task<exit_status> process::terminate() { return detail::child_process::terminate(child()); }

void process::send_signal(int number) {
  const int result = child()->send_signal(number);
  if (result >= 0 || result == -ECHILD) return;
  detail::check_result(result, "send signal " + std::to_string(number) + " to", child_->program());
}

pid_t process::pid() const { return child()->pid(); }

descriptor& process::input() { return pipe(STDIN_FILENO); }
descriptor& process::output() { return pipe(STDOUT_FILENO); }
descriptor& process::error() { return pipe(STDERR_FILENO); }

const std::shared_ptr<detail::child_process>& process::child() const {
  if (child_ == nullptr) throw std::logic_error("weft: this process is empty or was moved from");
  return child_;
}

descriptor& process::pipe(std::size_t stream) {
  const std::string& program = child()->program();
  if (pipes_[stream].has_value()) return *pipes_[stream];
  const std::string name = detail::child_stream_names[stream];
  throw std::logic_error("weft: the standard " + name + " of " + program +
                         " is no pipe. Start it with {." + name + " = io::stdio::pipe}.");
}

}  // namespace weft::io
