#include <array>
#include <cerrno>
#include <utility>

#include <weft/coro/yield.hpp>
#include <weft/io/any_stream.hpp>
#include <weft/io/detail/pieces.hpp>
#include <weft/io/errors.hpp>

#include "descriptor_state.hpp"

namespace weft::detail {
namespace {

task<std::size_t> read_some_from(shared_stream state, std::span<std::byte> room) {
  stream_use reading(state, "read", sides::reading);
  status begun = reading.begin();
  if (!begun.ok() || room.empty()) co_await cancellation_point();
  co_await propagate(begun);
  if (room.empty()) co_return 0;
  status_or<std::size_t> ended = co_await try_await(state->read(room));
  co_return co_await propagate(ended);
}

task<> read_exactly_from(shared_stream state, std::span<std::byte> room) {
  co_await cancellation_point();
  stream_use reading(state, "read", sides::reading);
  co_await propagate(reading.begin());
  for (std::size_t progress = 0; progress < room.size();) {
    status_or<std::size_t> step = co_await try_await(state->read(room.subspan(progress)));
    if (!step.ok()) co_await propagate(reading.with_progress(step.take_status(), progress));
    if (step.value() == 0) co_await propagate(reading.failure(io::errc::end_of_stream, progress));
    progress += step.value();
  }
}

task<std::size_t> write_some_to(shared_stream state, iovec piece) {
  stream_use writing(state, "write", sides::writing);
  status begun = writing.begin();
  if (!begun.ok()) co_await cancellation_point();
  co_await propagate(begun);
  status_or<std::size_t> ended = co_await try_await(state->write(skip_bytes({&piece, 1}, 0)));
  co_return co_await propagate(ended);
}

/// `Pieces` is an array or a vector of `iovec`.
template <class Pieces>
task<> write_all_to(shared_stream state, Pieces pieces) {
  stream_use writing(state, "write", sides::writing);
  status begun = writing.begin();
  if (!begun.ok()) co_await cancellation_point();
  co_await propagate(begun);
  std::span<iovec> rest = skip_bytes(pieces, 0);
  for (std::size_t progress = 0;;) {
    status_or<std::size_t> step = co_await try_await(state->write(rest));
    if (!step.ok()) {
      status failed = step.take_status();
      progress += progress_of(failed);
      co_await propagate(writing.with_progress(std::move(failed), progress));
    }
    rest = skip_bytes(rest, step.value());
    if (rest.empty()) co_return;
    if (step.value() == 0) {
      co_await propagate(writing.failure(code_of(-EIO), progress, "(it takes no more)"));
    }
    progress += step.value();
  }
}

task<> shutdown_write_of(shared_stream state) {
  stream_use writing(state, "shutdown_write", sides::writing);
  status ended = writing.begin();
  if (!ended.ok()) co_await cancellation_point();
  if (ended.ok()) ended = co_await try_await(state->shutdown_write());
  co_await propagate(ended);
}

}  // namespace
}  // namespace weft::detail

namespace weft::io {

void any_stream::share(stream& source, bool is_moved_in) noexcept {
  using detail::handle_access;
  state_ = is_moved_in ? handle_access::take(source) : handle_access::state(source);
  is_owner_ = is_moved_in;
}

any_stream& any_stream::operator=(any_stream&& other) noexcept {
  any_stream taken(std::move(other));
  std::swap(state_, taken.state_);
  std::swap(is_owner_, taken.is_owner_);
  return *this;
}

any_stream::~any_stream() {
  if (is_owner_ && state_ != nullptr) state_->release();
}

task<std::size_t> any_stream::read_some(mutable_buffer buffer) {
  return detail::read_some_from(state_, buffer.bytes());
}

task<> any_stream::read_exactly(mutable_buffer buffer) {
  return detail::read_exactly_from(state_, buffer.bytes());
}

task<std::size_t> any_stream::write_some(const_buffer buffer) {
  return detail::write_some_to(state_, detail::piece_of(buffer.bytes()));
}

task<> any_stream::write_all(const_buffer buffer) {
  return detail::write_all_to(state_, std::array{detail::piece_of(buffer.bytes())});
}

task<> any_stream::write_all(std::span<const const_buffer> buffers) {
  return detail::write_all_to(state_, detail::pieces_of(buffers));
}

task<> any_stream::shutdown_write() { return detail::shutdown_write_of(state_); }

task<> any_stream::close() { return detail::stream_state::close(state_); }

bool any_stream::is_open() const noexcept { return state_ != nullptr && !state_->is_closed(); }

std::string any_stream::name() const { return state_ != nullptr ? state_->name() : std::string(); }

}  // namespace weft::io
