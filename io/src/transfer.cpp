#include "transfer.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include <weft/coro/yield.hpp>
#include <weft/io/errors.hpp>

#include "single_step.hpp"

namespace weft::detail {
namespace {

/// A ring cuts lengths to 32 bits. Gathered writes are capped by the kernel itself.
std::uint32_t step_size(std::size_t wanted) noexcept {
  return static_cast<std::uint32_t>(std::min(wanted, std::size_t{1} << 30U));
}

sides sides_for(const descriptor_state* state, sides direction, file_offset offset) noexcept {
  if (offset.has_value()) return sides::none;
  return state != nullptr ? state->sides_for(direction) : direction;
}

/// `write_some`, as a `single_step`.
class write_step : public transfer {
 public:
  write_step(descriptor_state* state, iovec piece) noexcept
      : transfer(state, "write", sides::writing), piece_(piece) {}

  io_request next() noexcept { return write(skip_bytes(std::span(&piece_, 1), 0)); }
  std::size_t take(int result) noexcept { return record(result); }

 private:
  iovec piece_;
};

/// `Pieces` is an array or a vector of `iovec`.
template <class Pieces>
task<> write_pieces(shared_descriptor state, Pieces pieces, file_offset offset) {
  transfer writing(state.get(), "write", sides::writing, offset);
  status begun = writing.begin();
  std::span<iovec> rest = skip_bytes(pieces, 0);
  // Only then: a reply should go out first, and yield afterwards.
  if (!begun.ok() || rest.empty()) co_await cancellation_point();
  co_await propagate(begun);
  for (std::size_t progress = 0; !rest.empty();) {
    const int result = co_await io_call(writing.write(rest));
    co_await propagate(writing.check(result, progress));
    if (result == 0) {
      co_await propagate(writing.failure(code_of(-EIO), progress, "(it takes no more)"));
    }
    const std::size_t count = writing.record(result);
    progress += count;
    rest = skip_bytes(rest, count);
  }
}

}  // namespace

transfer::transfer(descriptor_state* state, const char* call, sides direction,
                   file_offset offset) noexcept
    : descriptor_use(state, call, sides_for(state, direction, offset), true),
      offset_(offset),
      direction_(direction) {}

status transfer::begin() noexcept {
  status begun = descriptor_use::begin();
  const bool lacks_offsets =
      begun.ok() && offset_.has_value() && state().kind() != descriptor_kind::file;
  return lacks_offsets ? failure(code_of(-ESPIPE)) : begun;
}

/// A ring takes only explicit offsets, but reads what is cached without another thread.
bool transfer::seeks_by_itself() const noexcept {
  return direction_ == sides::reading && state().kind() == descriptor_kind::file &&
         !offset_.has_value() && !state().is_foreign();
}

io_request transfer::read(std::span<std::byte> room) noexcept {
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
      step.offset =
          seeks_by_itself() ? ::lseek(fd(), 0, SEEK_CUR) : offset_.value_or(current_offset);
      break;
  }
  return step;
}

io_request transfer::write(std::span<iovec> pieces) noexcept {
  if (pieces.empty()) return request(opcode::nothing);
  io_request step = request(opcode::write_pipe, pieces.data());
  step.size = static_cast<std::uint32_t>(std::min<std::size_t>(pieces.size(), IOV_MAX));
  if (state().kind() == descriptor_kind::file) {
    step.code = opcode::write_file;
    step.offset = offset_.value_or(current_offset);
  } else if (state().kind() == descriptor_kind::socket && pieces.size() == 1) {
    step = request(opcode::send, pieces.front().iov_base);
    step.size = step_size(pieces.front().iov_len);
  } else if (state().kind() == descriptor_kind::socket) {
    message_ = {};
    message_.msg_iov = pieces.data();
    message_.msg_iovlen = step.size;
    step = request(opcode::send_message, &message_);
  }
  return step;
}

std::size_t transfer::record(int result) noexcept {
  const auto count = static_cast<std::size_t>(result);
  if (room_ != 0) {
    state().was_emptied = count < room_;
  } else if (offset_.has_value()) {
    *offset_ += result;
  } else if (seeks_by_itself()) {
    ::lseek(fd(), result, SEEK_CUR);
  }
  return count;
}

task<> read_exactly(shared_descriptor state, std::span<std::byte> room, file_offset offset) {
  co_await cancellation_point();
  transfer reading(state.get(), "read", sides::reading, offset);
  co_await propagate(reading.begin());
  for (std::size_t progress = 0; progress < room.size();) {
    const int result = co_await io_call(reading.read(room.subspan(progress)));
    co_await propagate(reading.check(result, progress));
    if (result == 0) co_await propagate(reading.failure(io::errc::end_of_stream, progress));
    progress += reading.record(result);
  }
}

task<std::size_t> write_some(shared_descriptor state, iovec piece) {
  return run_step<write_step>(std::move(state), piece);
}

task<> write_all(shared_descriptor state, iovec piece, file_offset offset) {
  return write_pieces(std::move(state), std::array{piece}, offset);
}

task<> write_all(shared_descriptor state, std::vector<iovec> pieces) {
  return write_pieces(std::move(state), std::move(pieces), std::nullopt);
}

}  // namespace weft::detail
