#include <unistd.h>

#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <typeinfo>
#include <utility>

#include <weft/coro/when_any.hpp>
#include <weft/coro/yield.hpp>
#include <weft/io/copy.hpp>
#include <weft/io/detail/pieces.hpp>
#include <weft/io/errors.hpp>

#include "copy/buffer.hpp"
#include "copy/in_kernel.hpp"
#include "copy/progress.hpp"
#include "copy/write_despite_stop.hpp"
#include "transfer.hpp"

namespace weft::detail {
namespace {

/// One side of a stream, held for a whole copy.
struct copy_end {
  copy_end(const io::any_stream& stream, const char* call, sides direction) noexcept
      : state(stream_access::state(stream)), use(state, call, direction) {
    if (auto* const found = dynamic_cast<descriptor_state*>(state.get())) {
      descriptor.emplace(found, call, direction);
    }
  }

  [[nodiscard]] bool is_file() const noexcept {
    return descriptor && descriptor->state().kind() == descriptor_kind::file;
  }

  const shared_stream& state;
  stream_use use;
  std::optional<transfer> descriptor;  // Makes system calls under `use`.
};

/// Adds `remark` to a `transfer_error`. False for any other failure, which stays as it is.
bool add_remark(status& failed, const std::string& remark) {
  if (failed.is_cancelled()) return false;
  try {
    std::rethrow_exception(failed.error());
  } catch (const io::transfer_error& error) {
    if (typeid(error) != typeid(io::transfer_error)) return false;
    io::transfer_error longer = error;
    static_cast<std::runtime_error&>(longer) = std::runtime_error(error.what() + remark);
    failed = status(std::make_exception_ptr(longer));
    return true;
  } catch (...) {
    return false;
  }
}

class copier {
 public:
  copier(const io::any_stream& source, const io::any_stream& sink, std::uint64_t limit) noexcept
      : source_(source, "read", sides::reading),
        sink_(sink, "write", sides::writing),
        progress_{.limit = limit} {}

  /// Copies until the limit or the end of the source.
  task<> run();

  [[nodiscard]] std::uint64_t written() const noexcept { return progress_.written; }
  [[nodiscard]] status early_end() const noexcept {
    return source_.use.failure(io::errc::end_of_stream, written());
  }

 private:
  status begin();
  task<> keep_outcome(status& outcome);
  task<> copy_all();
  task<std::span<std::byte>> read();
  task<> write(std::span<std::byte> bytes);
  status account_for(status failed) noexcept;

  [[nodiscard]] std::string describe() const {
    return describe_call("copy", source_.state->name() + " to " + sink_.state->name());
  }

  copy_end source_;
  copy_end sink_;
  copy_progress progress_;
  copy_buffer buffer_;
};

task<> copier::run() {
  co_await cancellation_point();
  co_await propagate(begin());
  // Closing an end waits for our use of it, while we may be waiting for the other end.
  status outcome = status::cancelled();
  auto raced = co_await try_await(when_any(keep_outcome(outcome), source_.state->wait_for_close(),
                                           sink_.state->wait_for_close()));
  if (outcome.ok()) co_return;
  if (outcome.is_cancelled() && !stop_requested()) {
    if (!raced.ok()) outcome = raced.take_status();
    if (source_.state->is_closed()) outcome = source_.use.closed_error();
    if (sink_.state->is_closed()) outcome = sink_.use.closed_error();
  }
  co_await propagate(account_for(std::move(outcome)));
}

status copier::begin() {
  if (status begun = source_.use.begin(); !begun.ok()) return begun;
  // One handle of a file has one position, which the sink would only find taken.
  const bool is_one_handle = source_.state == sink_.state && source_.is_file();
  if (!is_one_handle) {
    if (status begun = sink_.use.begin(); !begun.ok()) return begun;
  }
  if (is_one_handle || (source_.descriptor && sink_.descriptor &&
                        is_same_file(*source_.descriptor, *sink_.descriptor))) {
    throw std::invalid_argument(describe() + ": they are the same file");
  }
  return {};
}

/// `when_any` would give a failure to `on_error` if an end is closed too.
task<> copier::keep_outcome(status& outcome) { outcome = co_await try_await(copy_all()); }

task<> copier::copy_all() {
  const bool are_descriptors = source_.descriptor && sink_.descriptor;
  if (source_.is_file()) buffer_.adapt_to(progress_.next_size(copy_buffer::largest));
  if (are_descriptors) {
    status copied =
        co_await try_await(copy_large_file(*source_.descriptor, *sink_.descriptor, progress_));
    co_await propagate(copied);
  }
  while (!progress_.is_complete()) {
    status_or<std::span<std::byte>> got = co_await try_await(read());
    const std::span<std::byte> bytes = co_await propagate(got);
    if (bytes.empty()) co_return;
    status ended = co_await try_await(write(bytes));
    co_await propagate(ended);
    buffer_.adapt_to(bytes.size());
    // Only a source that is well ahead of us repays the making of a pipe.
    if (are_descriptors && bytes.size() >= copy_buffer::largest / 2) {
      ended = co_await try_await(splice_backlog(*source_.descriptor, *sink_.descriptor, progress_));
      co_await propagate(ended);
    }
  }
}

task<std::span<std::byte>> copier::read() {
  if (source_.descriptor && !source_.is_file() && buffer_.size() > copy_buffer::smallest) {
    // The source may stay silent for long, so a large buffer does not wait with us.
    const io_request readable = source_.descriptor->request(opcode::await_readable);
    if (perform(readable) == -EAGAIN) {
      buffer_.release();
      const int ready = co_await io_call(readable);
      co_await propagate(source_.descriptor->check(ready));
    }
    source_.descriptor->state().was_emptied = false;
  }
  const std::span<std::byte> room = buffer_.room().first(progress_.next_size(buffer_.size()));
  status_or<std::size_t> got = co_await try_await(source_.state->read(room));
  const std::size_t count = co_await propagate(got);
  progress_.read += count;
  co_return room.first(count);
}

task<> copier::write(std::span<std::byte> bytes) {
  while (progress_.unwritten() != 0) {
    iovec rest = piece_of(bytes.last(progress_.unwritten()));
    std::size_t count = 0;
    if (sink_.descriptor) {
      const int result = co_await write_despite_stop(sink_.descriptor->write({&rest, 1}));
      co_await propagate(sink_.descriptor->check(result));
      count = sink_.descriptor->record(result);
    } else {
      status_or<std::size_t> step = co_await try_await(sink_.state->write({&rest, 1}));
      status failed = step.take_status();
      count = failed.ok() ? step.value() : 0;
      progress_.written += std::min(progress_of(failed), progress_.unwritten());
      co_await propagate(failed);
    }
    if (count == 0) co_await propagate(sink_.use.failure(code_of(-EIO), 0, "(it takes no more)"));
    progress_.written += count;
  }
}

/// Gives `failed` the count, and gives back or reports what was read but not written.
status copier::account_for(status failed) noexcept {
  failed = sink_.use.with_progress(std::move(failed), written());
  const auto unwritten = static_cast<off_t>(progress_.unwritten());
  if (unwritten == 0) return failed;
  if (source_.is_file()) {
    // A device may ignore a seek.
    const off_t now = ::lseek(source_.descriptor->fd(), 0, SEEK_CUR);
    const off_t back = ::lseek(source_.descriptor->fd(), -unwritten, SEEK_CUR);
    if (back >= 0 && back == now - unwritten) return failed;
  }
  try {
    const std::string loss = " (" + std::to_string(unwritten) + " bytes were read but not written)";
    if (add_remark(failed, loss)) return failed;
    drop_failure(status::of(
        [&] { return io::transfer_error(code_of(-ECANCELED), describe() + loss, written()); }));
  } catch (...) {
    drop_failure(status(std::current_exception()));
  }
  return failed;
}

}  // namespace
}  // namespace weft::detail

namespace weft::io {

task<std::uint64_t> copy(any_stream source, any_stream sink) {
  detail::copier copying(source, sink, std::numeric_limits<std::uint64_t>::max());
  detail::status ended = co_await detail::try_await(copying.run());
  co_await detail::propagate(ended);
  co_return copying.written();
}

task<> copy_exactly(any_stream source, any_stream sink, std::uint64_t count) {
  detail::copier copying(source, sink, count);
  detail::status ended = co_await detail::try_await(copying.run());
  if (ended.ok() && copying.written() < count) ended = copying.early_end();
  co_await detail::propagate(ended);
}

}  // namespace weft::io
