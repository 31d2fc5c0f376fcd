#pragma once

#include <cstdint>
#include <limits>
#include <utility>

#include <weft/io/any_stream.hpp>

namespace weft::io {

struct memory_stream_options {
  /// The unread bytes that each direction holds. A write then waits.
  std::int64_t capacity = 65'536;
  /// The most that one `read_some` returns. Use 1 to split a message in every place.
  std::int64_t max_read_size = std::numeric_limits<std::int64_t>::max();
};

/// One end of a connection inside the process, for testing a protocol. It uses no descriptor, so
/// under a `test_executor` it waits in virtual time and a deadlock is seen.
///
/// Once an end is closed, the other reads what was written and then the end of the stream, and its
/// writes fail with `std::errc::broken_pipe`.
class memory_stream : public any_stream {
 public:
  memory_stream() noexcept = default;

  /// Two streams that are connected to each other. Throws `std::invalid_argument` unless both
  /// options are above zero.
  [[nodiscard]] static std::pair<memory_stream, memory_stream> pair(
      memory_stream_options options = {});

  /// Closes like the destructor, but drops unread data, and the other end's calls fail with
  /// `std::errc::connection_reset`.
  void abort() noexcept;
};

}  // namespace weft::io
