#pragma once

// Reading and writing bytes, on any kind of descriptor.

#include <sys/socket.h>
#include <sys/uio.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <weft/coro/task.hpp>
#include <weft/io/detail/pieces.hpp>

#include "descriptor_state.hpp"

namespace weft::detail {

/// Where in a file; nothing means "in sequence".
using file_offset = std::optional<std::int64_t>;

/// The steps of one public read or write. Each is awaited, and its result goes to `check` and then
/// to `record`.
class transfer : public descriptor_use {
 public:
  transfer(descriptor_state* state, const char* call, sides direction,
           file_offset offset = {}) noexcept;

  status begin() noexcept;
  io_request read(std::span<std::byte> room) noexcept;
  /// `pieces` must stay as it is until the step has ended.
  io_request write(std::span<iovec> pieces) noexcept;

  /// Returns the count of a step that succeeded.
  std::size_t record(int result) noexcept;

 private:
  [[nodiscard]] bool seeks_by_itself() const noexcept;

  file_offset offset_;
  sides direction_;
  std::uint32_t room_ = 0;  // Of the step, if it is a socket's read.
  msghdr message_;          // Set only for a gathered send.
};

/// `read_some`, as a `single_step`.
class read_step : public transfer {
 public:
  read_step(descriptor_state* state, std::span<std::byte> room, file_offset offset = {}) noexcept
      : transfer(state, "read", sides::reading, offset), room_(room) {}

  io_request next() noexcept { return room_.empty() ? request(opcode::nothing) : read(room_); }
  std::size_t take(int result) noexcept { return record(result); }

 private:
  std::span<std::byte> room_;
};

task<> read_exactly(shared_descriptor state, std::span<std::byte> room, file_offset offset);
task<std::size_t> write_some(shared_descriptor state, iovec piece);
task<> write_all(shared_descriptor state, iovec piece, file_offset offset);
/// No piece is empty.
task<> write_all(shared_descriptor state, std::vector<iovec> pieces);

}  // namespace weft::detail
