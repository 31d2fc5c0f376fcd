#include "transfer.hpp"

#include <algorithm>
#include <climits>

#include <weft/io/errors.hpp>

namespace weft::detail {
namespace {

/// A ring cuts lengths to 32 bits. Gathered writes are capped by the kernel itself.
std::uint32_t step_size(std::size_t wanted) noexcept {
  return static_cast<std::uint32_t>(std::min(wanted, std::size_t{1} << 30U));
}

sides sides_for(const shared_descriptor& state, sides direction, file_offset offset) noexcept {
  if (offset.has_value()) return sides::none;
  return state != nullptr && state->kind() == descriptor_kind::file ? sides::both : direction;
}

}  // namespace

/// The writing of a list of pieces, which it uses up.
class gathered_write : public transfer {
 public:
  gathered_write(const shared_descriptor& state, std::span<iovec> pieces, file_offset offset)
      : transfer(state, "write", sides::writing, offset), rest_(pieces) {}

  [[nodiscard]] bool is_done() const noexcept {
    return rest_.empty() || rest_.front().iov_len == 0;
  }

  io_call next() noexcept { return write(rest_); }

  void advance(int result) {
    std::size_t count = record(result, progress_);
    if (count == 0) fail(code_of(-EIO), progress_, "(it takes no more)");
    progress_ += count;
    while (!rest_.empty() && count >= rest_.front().iov_len) {
      count -= rest_.front().iov_len;
      rest_ = rest_.subspan(1);
    }
    if (count == 0) return;
    rest_.front().iov_base = static_cast<std::byte*>(rest_.front().iov_base) + count;
    rest_.front().iov_len -= count;
  }

 private:
  std::span<iovec> rest_;
  std::size_t progress_ = 0;
};

transfer::transfer(const shared_descriptor& state, const char* call, sides direction,
                   file_offset offset)
    : descriptor_use(state, call, sides_for(state, direction, offset), true), offset_(offset) {
  if (state->kind() != descriptor_kind::pipe) return;
  if (offset.has_value()) fail(code_of(-ESPIPE));
  if (!state->is_non_blocking.load(std::memory_order_relaxed)) {
    check(make_non_blocking(fd()));
    state->is_non_blocking.store(true, std::memory_order_relaxed);
  }
}

io_request transfer::at_offset(io_request request) const noexcept {
  request.offset = offset_.has_value() ? *offset_ : state().position;
  return request;
}

io_call transfer::read(std::span<std::byte> room) noexcept {
  io_request step = request(opcode::receive, room.data());
  step.size = step_size(room.size());
  switch (state().kind()) {
    case descriptor_kind::socket:
      room_ = step.size;
      step.poll_first = state().was_emptied;
      break;
    case descriptor_kind::pipe:
      step.code = opcode::read_pipe;
      break;
    case descriptor_kind::file:
      step.code = opcode::read_file;
      step = at_offset(step);
      break;
  }
  return io_call(step);
}

io_call transfer::write(std::span<iovec> pieces) noexcept {
  io_request step = request(opcode::write_pipe, pieces.data());
  step.size = static_cast<std::uint32_t>(std::min<std::size_t>(pieces.size(), IOV_MAX));
  if (state().kind() == descriptor_kind::file) {
    step.code = opcode::write_file;
    step = at_offset(step);
  } else if (state().kind() == descriptor_kind::socket && pieces.size() == 1) {
    step = request(opcode::send, pieces.front().iov_base);
    step.size = step_size(pieces.front().iov_len);
  } else if (state().kind() == descriptor_kind::socket) {
    message_ = {};
    message_.msg_iov = pieces.data();
    message_.msg_iovlen = step.size;
    step = request(opcode::send_message, &message_);
  }
  return io_call(step);
}

std::size_t transfer::record(int result, std::size_t progress) {
  const std::size_t count = check(result, progress);
  if (room_ != 0) {
    state().was_emptied = count < room_;
  } else if (offset_.has_value()) {
    *offset_ += result;
  } else if (state().kind() == descriptor_kind::file) {
    state().position += result;
  }
  return count;
}

iovec piece_of(std::span<const std::byte> bytes) noexcept {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): a write only reads through it.
  return {.iov_base = const_cast<std::byte*>(bytes.data()), .iov_len = bytes.size()};
}

task<std::size_t> read_some(shared_descriptor state, std::span<std::byte> room,
                            file_offset offset) {
  transfer reading(state, "read", sides::reading, offset);
  if (room.empty()) co_return 0;
  const int result = co_await reading.read(room);
  co_return reading.record(result, 0);
}

task<> read_exactly(shared_descriptor state, std::span<std::byte> room, file_offset offset) {
  transfer reading(state, "read", sides::reading, offset);
  for (std::size_t progress = 0; progress < room.size();) {
    const int result = co_await reading.read(room.subspan(progress));
    const std::size_t count = reading.record(result, progress);
    if (count == 0) reading.fail(io::errc::end_of_stream, progress);
    progress += count;
  }
}

task<std::size_t> write_some(shared_descriptor state, iovec piece) {
  transfer writing(state, "write", sides::writing);
  if (piece.iov_len == 0) co_return 0;
  const int result = co_await writing.write(std::span(&piece, 1));
  co_return writing.record(result, 0);
}

task<> write_all(shared_descriptor state, iovec piece, file_offset offset) {
  for (gathered_write writing(state, std::span(&piece, 1), offset); !writing.is_done();) {
    const int result = co_await writing.next();
    writing.advance(result);
  }
}

task<> write_all(shared_descriptor state, std::vector<iovec> pieces) {
  for (gathered_write writing(state, pieces, std::nullopt); !writing.is_done();) {
    const int result = co_await writing.next();
    writing.advance(result);
  }
}

}  // namespace weft::detail
