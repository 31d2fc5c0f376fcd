#include "descriptor_state.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <memory>
#include <utility>

#include <weft/coro/detail/cancel_scope.hpp>
#include <weft/coro/yield.hpp>

#include "reactor/foreign_stream.hpp"
#include "transfer.hpp"

namespace weft::detail {

shared_descriptor descriptor_state::share(unique_fd fd, descriptor_kind kind,
                                          descriptor_label label) {
  auto state = std::make_shared<descriptor_state>(fd.get(), kind, std::move(label), false);
  fd.release();
  return state;
}

shared_descriptor descriptor_state::adopt(int fd, descriptor_kind kind, descriptor_label label) {
  auto state = std::make_shared<descriptor_state>(fd, kind, std::move(label), true);
  // A program that is started from here still needs its standard streams.
  if (fd > STDERR_FILENO) ::fcntl(fd, F_SETFD, FD_CLOEXEC);
  return state;
}

void descriptor_state::make_non_blocking() noexcept {
  if (made_non_blocking_by_.load(std::memory_order_relaxed) == 0) set_and_note_non_blocking();
}

void descriptor_state::make_non_blocking_until_closed() noexcept {
  if (!is_non_blocking(fd())) set_and_note_non_blocking();
}

void descriptor_state::set_and_note_non_blocking() noexcept {
  set_non_blocking(fd(), true);
  made_non_blocking_by_.store(::getpid(), std::memory_order_relaxed);
}

unique_fd descriptor_state::give_up_fd() noexcept {
  const pid_t changer = made_non_blocking_by_.load(std::memory_order_relaxed);
  if (is_foreign_ && changer != 0 && changer == ::getpid()) {  // Not for a forked child to undo.
    const lock_guard lock(foreign_flags_lock);
    set_non_blocking(fd(), false);
  }
  return std::move(fd_);
}

std::string descriptor_state::name() const {
  const auto* const address = std::get_if<io::endpoint>(&label_);
  return address != nullptr ? address->to_string() : std::get<std::string>(label_);
}

bool descriptor_state::add(io_operation& starting) noexcept {
  const brief_lock_guard lock(lock_);
  if (is_closed()) return false;
  pending_.push_back(starting);
  return true;
}

void descriptor_state::remove(io_operation& ended) noexcept {
  const brief_lock_guard lock(lock_);
  pending_.remove(ended);
}

void descriptor_state::abort_pending() noexcept {
  stop_batch stops;
  const lock_guard lock(lock_);
  for (io_operation* each = pending_.front(); each != nullptr; each = pending_.next(*each)) {
    stops.claim(*each);
  }
}

task<std::size_t> descriptor_state::read(std::span<std::byte> room) {
  transfer reading(this, "read", sides::reading);
  const int result = co_await io_call(reading.read(room));
  co_await propagate(reading.check(result));
  co_return reading.record(result);
}

task<std::size_t> descriptor_state::write(std::span<iovec> pieces) {
  transfer writing(this, "write", sides::writing);
  const int result = co_await io_call(writing.write(pieces));
  co_await propagate(writing.check(result));
  co_return writing.record(result);
}

task<> descriptor_state::shutdown_write() {
  co_await cancellation_point();
  const int result = result_of(::shutdown(fd(), SHUT_WR));
  if (result == -ENOTSOCK && (::fcntl(fd(), F_GETFL) & O_ACCMODE) == O_WRONLY) {
    release();  // Writing is all that it does.
  } else {
    co_await propagate(status_of(result, "shutdown_write", name()));
  }
}

void descriptor_state::release_with_reset() noexcept {
  if (!begin_close()) return;
  const linger not_at_all{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(fd(), SOL_SOCKET, SO_LINGER, &not_at_all, sizeof not_at_all);
  end_use(sides::none);
}

task<> descriptor_state::finish_close() {
  const cancel_scope uncancellable(link_kind::shield);
  unique_fd closing = give_up_fd();
  const io_request request{.code = opcode::close, .fd = closing.get(), .name = "close"};
  int result = 0;
  if (kind_ == descriptor_kind::file) {
    result = co_await io_call(request);  // It may have to write what is cached.
  } else {
    result = perform(request);
  }
  closing.release();
  if (result < 0) co_await propagate(status_of(result, "close", name()));
}

status descriptor_use::failure_of(int result, std::size_t progress) const noexcept {
  if (result != -ECANCELED) return failure(code_of(result), progress, remark_on(result));
  return is_cancellation(result) ? cancellation(progress) : closed_error(progress);
}

}  // namespace weft::detail
