#pragma once

#include <cstddef>
#include <span>

#include <weft/coro/task.hpp>
#include <weft/io/buffer.hpp>
#include <weft/io/detail/gathered_writes.hpp>
#include <weft/io/handle.hpp>

namespace weft::io {

/// Bytes in sequence: the base of `tcp_stream`, `unix_stream`, `file` and `descriptor`.
///
/// One reader and one writer may use it at once, from any executors; a second of either gets
/// `std::logic_error`. Failures are `transfer_error`s, and no write raises SIGPIPE.
class stream : public handle, public detail::gathered_writes<stream> {
 public:
  /// Waits for at least one byte and returns the count; 0 at the end of the stream, or at once for
  /// an empty buffer.
  detail::io_task<std::size_t> read_some(mutable_buffer buffer);

  /// Fills `buffer`, or fails with `errc::end_of_stream`. Whatever it throws, `transfer_error`,
  /// `cancelled_error` or `timeout_error`, says how far it got. If a combinator drops that
  /// exception, it goes to `on_error`. `buffered_reader` has a form that is safe to cancel.
  task<> read_exactly(mutable_buffer buffer);

  /// Waits until at least one byte is written, and returns the count.
  task<std::size_t> write_some(const_buffer buffer);

  /// Writes all of `buffer`. Whatever it throws says how far it got, as for `read_exactly`.
  task<> write_all(const_buffer buffer);

  /// Writes the buffers in order, gathered into as few system calls as possible. The list is
  /// copied; the bytes are not.
  task<> write_all(std::span<const const_buffer> buffers);

  /// The same, as in `write_all(header, body)`.
  using gathered_writes::write_all;

 protected:
  stream() noexcept = default;
  stream(stream&&) noexcept = default;
  stream& operator=(stream&&) noexcept = default;
  ~stream() = default;
};

/// What `tcp_stream` and `unix_stream` have in common.
class socket_stream : public stream {
 public:
  /// Half-close: the peer reads what was written and then the end. Reading here goes on.
  void shutdown_write();

  /// Closes like the destructor, but drops unsent data, and a TCP peer sees a reset.
  void abort() noexcept;

  /// SO_SNDBUF and SO_RCVBUF. Throw `std::invalid_argument` unless `bytes` is above zero.
  void set_send_buffer_size(int bytes);
  void set_receive_buffer_size(int bytes);

 protected:
  socket_stream() noexcept = default;
  socket_stream(socket_stream&&) noexcept = default;
  socket_stream& operator=(socket_stream&&) noexcept = default;
  ~socket_stream() = default;
};

}  // namespace weft::io
