#include <cerrno>
#include <stdexcept>
#include <utility>

#include <weft/coro/cancellation.hpp>
#include <weft/coro/yield.hpp>
#include <weft/io/detail/pieces.hpp>
#include <weft/io/detail/stream_adapter.hpp>

#include "system.hpp"

namespace weft::detail {
namespace {

/// Trusting such a count would take weft outside the buffer.
void require_within(std::size_t count, std::size_t size, const char* member) {
  if (count <= size) return;
  throw std::logic_error(describe_call(member, "of your stream returned " + std::to_string(count) +
                                                   " for a buffer of " + std::to_string(size) +
                                                   " bytes. Report a failure by throwing."));
}

}  // namespace

std::string stream_adapter_base::name() const { return "your stream"; }

template <class T>
task<T> stream_adapter_base::until_closed(task<T> call, const char* member) {
  co_await cancellation_point();
  const stream_use errors(this, member, sides::none, true);
  if (!call.valid()) {
    co_await propagate(errors.failure(code_of(-EOPNOTSUPP), 0, "(it has no such member)"));
  }
  auto ended = co_await try_await(with_stop_token(std::move(call), closing_.get_token()));
  status_or<T> outcome(std::move(ended));
  status failed = outcome.take_status();
  const bool was_aborted = failed.is_cancelled() && is_closed() && !stop_requested();
  if (was_aborted) failed = errors.closed_error(progress_of(failed));
  co_await propagate(failed);
  co_return outcome.take();
}

task<std::size_t> stream_adapter_base::read(std::span<std::byte> room) {
  status_or<std::size_t> ended =
      co_await try_await(until_closed(call_read_some(room), "read_some"));
  const std::size_t count = co_await propagate(ended);
  require_within(count, room.size(), "read_some");
  co_return count;
}

task<std::size_t> stream_adapter_base::write(std::span<iovec> pieces) {
  if (pieces.empty() && !is_behind_) {
    co_await cancellation_point();
    co_return 0;
  }
  const auto first = pieces.empty() ? std::span<const std::byte>() : bytes_of(pieces.front());
  status_or<std::size_t> ended =
      co_await try_await(until_closed(call_write_some(first), "write_some"));
  status failed = ended.take_status();
  is_behind_ = !failed.ok() && (is_behind_ || progress_of(failed) != 0);
  co_await propagate(failed);
  const std::size_t count = ended.take();
  require_within(count, first.size(), "write_some");
  co_return count;
}

task<> stream_adapter_base::shutdown_write() {
  return until_closed(call_shutdown_write(), "shutdown_write");
}

}  // namespace weft::detail
