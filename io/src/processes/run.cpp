// `process::run`. The child is reaped only once its outputs have ended, so that until then a
// cancellation still reaches the members of its group that hold them open.

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <weft/coro/detail/cancel_scope.hpp>
#include <weft/coro/detail/checks.hpp>
#include <weft/coro/when_all.hpp>
#include <weft/coro/yield.hpp>
#include <weft/io/errors.hpp>
#include <weft/io/process.hpp>

#include "processes/child_process.hpp"
#include "processes/pidfd.hpp"
#include "processes/spawn.hpp"

namespace weft::detail {
namespace {

using output_block = std::array<char, 8192>;

/// Not by `write_all`, which would report a cancellation part of the way.
task<> feed_child(std::optional<io::descriptor>& pipe, std::string_view rest) {
  if (!pipe.has_value()) co_return;
  try {
    while (!rest.empty()) {
      const std::size_t count = co_await pipe->write_some(rest);
      rest.remove_prefix(count);
    }
  } catch (const io::transfer_error& error) {
    if (error.code() != std::errc::broken_pipe && pipe->is_open()) throw;
  }
  co_await pipe->close();
}

task<> collect_output(io::descriptor& pipe, std::size_t limit, std::string& text) {
  output_block block;
  for (;;) {
    status_or<std::size_t> read = co_await try_await(pipe.read_some(block));
    const std::size_t count = co_await propagate(read);
    if (count == 0) co_return;
    if (count > limit - text.size()) {
      throw std::system_error(io::errc::limit_exceeded,
                              describe_call("read", handle_access::state(pipe)->name(),
                                            "(max_output is " + std::to_string(limit) + " bytes)"));
    }
    text.append(block.data(), count);
  }
}

/// Leaves the child to be reaped. The input is closed last, as a process that the child has started
/// may hold it open without reading.
task<> collect_until_end(child_process& child, child_pipes& pipes, std::size_t limit,
                         io::process_result& result) {
  auto collected =
      co_await try_await(when_all(collect_output(*pipes[STDOUT_FILENO], limit, result.output),
                                  collect_output(*pipes[STDERR_FILENO], limit, result.error)));
  static_cast<void>(co_await propagate(collected));
  status ended = co_await try_await(process_ended(child.pidfd()));
  co_await propagate(ended);
  if (pipes[STDIN_FILENO].has_value()) co_await pipes[STDIN_FILENO]->close();
}

/// So that a child which writes as it cleans up neither blocks nor gets SIGPIPE.
task<> discard_output(io::descriptor& pipe) {
  output_block block;
  for (;;) {
    status_or<std::size_t> read = co_await try_await(pipe.read_some(block));
    if (!read.ok() || read.value() == 0) co_return;
  }
}

/// The input stays open until then, or the child would take a part of it for the whole.
task<> terminate_and_close(std::shared_ptr<child_process> child, child_pipes& pipes) {
  co_await child_process::terminate(std::move(child));
  for (std::optional<io::descriptor>& pipe : pipes) {
    if (pipe.has_value()) co_await pipe->close();
  }
}

task<io::process_result> run_child(io::command program, std::string input, std::size_t limit) {
  status turn = co_await try_await(yield());
  co_await propagate(turn);
  const io::process_options options{.input = input.empty() ? io::stdio::null : io::stdio::pipe,
                                    .output = io::stdio::pipe,
                                    .error = io::stdio::pipe};
  child_pipes pipes;
  const std::shared_ptr<child_process> child =
      spawn_child(command_access::settings(program), options, pipes);

  io::process_result result;
  auto collected = co_await try_await(when_all(feed_child(pipes[STDIN_FILENO], input),
                                               collect_until_end(*child, pipes, limit, result)));
  const cancel_scope uncancellable(link_kind::shield);
  if (!collected.ok()) {
    co_await when_all(terminate_and_close(child, pipes), discard_output(*pipes[STDOUT_FILENO]),
                      discard_output(*pipes[STDERR_FILENO]));
    co_await propagate(collected.take_status());
  }
  result.status = co_await child_process::wait(child);
  co_return result;
}

}  // namespace
}  // namespace weft::detail

weft::task<weft::io::process_result> weft::io::process::run(command program,
                                                            process_run_options options) {
  const std::int64_t limit = detail::not_negative(options.max_output, "max_output");
  return detail::run_child(std::move(program), std::string(options.input),
                           static_cast<std::size_t>(limit));
}
