#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <weft/coro/task.hpp>
#include <weft/io/any_stream.hpp>
#include <weft/io/buffer.hpp>
#include <weft/io/detail/gathered_writes.hpp>

namespace weft::io {

struct buffered_writer_options {
  /// In bytes. A write of that many or more is not copied, and follows what is buffered.
  std::int64_t capacity = 16'384;
};

/// Gathers small writes into few large ones. The stream is borrowed or moved in, as for
/// `any_stream`, and one task writes at a time.
///
/// A destructor cannot wait, so call `flush`. Bytes that are still buffered at the end are reported
/// to the executor's `on_error`, or to the log outside a task, unless the last attempt to send them
/// has thrown an error already.
///
/// Resumes on: the caller's executor.
/// Cancellation: throws `cancelled_error`, whose `bytes_transferred()` says how many of that call's
/// bytes were taken. What was buffered and not sent stays so for the next `flush`.
class buffered_writer : public detail::gathered_writes<buffered_writer> {
 public:
  /// Throws `std::invalid_argument` unless the capacity is above zero.
  explicit buffered_writer(any_stream sink, buffered_writer_options options = {});

  /// Like those of `stream`, but a byte counts as written once it is buffered.
  task<std::size_t> write_some(const_buffer buffer);
  task<> write_all(const_buffer buffer);
  task<> write_all(std::span<const const_buffer> buffers);
  using gathered_writes::write_all;

  /// Writes all that is buffered to the stream.
  task<> flush();

  // These two are for the writing task, between its calls.

  /// The bytes that are buffered.
  [[nodiscard]] std::size_t unflushed() const noexcept;
  /// Drops them, with no report.
  void discard() noexcept;

 private:
  any_stream buffering_;
};

}  // namespace weft::io
