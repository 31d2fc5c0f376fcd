#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <weft/coro/task.hpp>
#include <weft/io/any_stream.hpp>
#include <weft/io/buffer.hpp>
#include <weft/io/stream.hpp>

namespace weft::io {

struct buffered_reader_options {
  /// The longest line that `read_line` returns, in bytes, without its line ending.
  std::int64_t max_line_length = 65'536;
};

/// Reads a stream through a buffer, which starts at 4 KiB and grows only for a longer line or
/// record, or for what a `peek` or a cancelled `read_exactly` leaves in it.
///
/// The stream is borrowed or moved in, as for `any_stream`. This object counts as its reader while
/// a call runs, and must stay where it is meanwhile.
///
/// Resumes on: the caller's executor.
/// Cancellation: throws `cancelled_error`. A cancelled call has consumed nothing: what had come
/// stays buffered for the next, and `bytes_transferred()` is zero.
class buffered_reader {
 public:
  /// Throws `std::invalid_argument` unless the limit is above zero.
  explicit buffered_reader(any_stream source, buffered_reader_options options = {});
  explicit buffered_reader(stream& source, buffered_reader_options options = {});
  buffered_reader(buffered_reader&& other) noexcept;
  buffered_reader& operator=(buffered_reader&& other) noexcept;
  ~buffered_reader() = default;

  /// The next line without its "\n" or "\r\n"; nothing at the end of the stream. The last line
  /// needs no ending. Fails with `errc::line_too_long` as soon as the limit is passed, and consumes
  /// nothing then.
  task<std::optional<std::string>> read_line();

  /// The bytes up to the next `delimiter`, which is consumed but not returned; nothing at the end
  /// of the stream. Fails with `errc::limit_exceeded` as soon as more than `limit` bytes come
  /// before it, and with `errc::end_of_stream` if the stream ends after some; it consumes nothing
  /// then. Throws `std::invalid_argument` for an empty delimiter or a negative limit.
  task<std::optional<std::string>> read_until(std::string_view delimiter, std::int64_t limit);

  /// All that is left. Fails with `errc::limit_exceeded` as soon as that is more than `limit`
  /// bytes, and consumes nothing then.
  task<std::string> read_to_end(std::int64_t limit);

  /// Like those of `stream`, starting with what is buffered.
  task<std::size_t> read_some(mutable_buffer buffer);
  task<> read_exactly(mutable_buffer buffer);

  /// Waits until `buffer` can be filled and fills it, but consumes nothing. Returns the count,
  /// which is less only at the end of the stream. Use it for a frame's header, and then read the
  /// whole frame with one `read_exactly`.
  task<std::size_t> peek(mutable_buffer buffer);

 private:
  task<std::optional<std::string>> read_record(std::string delimiter, std::size_t limit);
  task<std::string> read_rest(std::size_t limit);
  /// Reads once into the buffer, during a use. `wanted` is the most that the caller needs to have
  /// buffered. Returns the count.
  task<std::size_t> fill(std::size_t wanted);
  [[nodiscard]] const detail::shared_stream& source() const noexcept;

  /// Copies what is buffered to `room`, and returns the count.
  [[nodiscard]] std::size_t copy_to(std::span<std::byte> room) const noexcept;
  /// The same, and consumes it.
  std::size_t move_to(std::span<std::byte> room) noexcept;
  /// False without the memory.
  bool try_append(std::span<const std::byte> bytes) noexcept;
  detail::status check_length(const detail::stream_use& reading, std::size_t length) const;
  [[nodiscard]] std::string_view unread() const noexcept;
  void compact() noexcept;

  any_stream source_;
  std::size_t max_line_length_ = 0;
  std::string storage_;
  std::size_t begin_ = 0;  // The unread part of `storage_`.
  std::size_t end_ = 0;
};

}  // namespace weft::io
