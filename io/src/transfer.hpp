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

#include "descriptor_state.hpp"

namespace weft::detail {

/// Where in a file; nothing means "in sequence".
using file_offset = std::optional<std::int64_t>;

/// The steps of one public read or write. Each is awaited, and its result given to `record`.
class transfer : public descriptor_use {
 public:
  transfer(const shared_descriptor& state, const char* call, sides direction,
           file_offset offset = {});

  io_call read(std::span<std::byte> room) noexcept;
  /// `pieces` must stay as it is until the step has ended.
  io_call write(std::span<iovec> pieces) noexcept;

  /// Returns the step's count, or throws its failure with the call's `progress` so far.
  std::size_t record(int result, std::size_t progress);

 private:
  io_request at_offset(io_request request) const noexcept;

  file_offset offset_;
  std::uint32_t room_ = 0;  // Of the step, if it is a socket's read.
  msghdr message_;          // Set only for a gathered send.
};

iovec piece_of(std::span<const std::byte> bytes) noexcept;

task<std::size_t> read_some(shared_descriptor state, std::span<std::byte> room, file_offset offset);
task<> read_exactly(shared_descriptor state, std::span<std::byte> room, file_offset offset);
task<std::size_t> write_some(shared_descriptor state, iovec piece);
task<> write_all(shared_descriptor state, iovec piece, file_offset offset);
/// No piece is empty.
task<> write_all(shared_descriptor state, std::vector<iovec> pieces);

}  // namespace weft::detail
