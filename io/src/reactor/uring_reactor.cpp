#include "reactor/uring_reactor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <weft/coro/detail/checks.hpp>

#include "reactor/spare_rings.hpp"
#include "reactor/timeout.hpp"

// The sanitizers' hook for a `close` that bypasses libc. Null in a program without one.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::weak]] void __sanitizer_syscall_pre_impl_close(long fd);

namespace weft::detail {
namespace {

// The `user_data` of entries that are no operation.
constexpr std::uint64_t mark_of_cancel = 0;
constexpr std::uint64_t mark_of_wake_fd = 1;
constexpr std::uint64_t mark_of_watched = 2;

}  // namespace

using stage = io_operation::stage;

uring_reactor::uring_reactor(poller_host& host, ring_options options)
    : reactor(host, true),
      is_ring_borrowed_(host.threads() == polled_by::one_caller),
      ring_(is_ring_borrowed_ ? take_spare_ring(options) : std::make_unique<ring>(options)) {}

uring_reactor::~uring_reactor() {
  if (!is_ring_borrowed_) return;
  stop_polling();
  keep_spare_ring(std::move(ring_));
}

void uring_reactor::submit(io_operation& fresh) noexcept {
  fresh.at = stage::queued;
  queue_.push_back(fresh);
}

void uring_reactor::cancel_submitted(io_operation& stopping) noexcept {
  if (stopping.at == stage::queued) {
    queue_.remove(stopping);
    end(stopping, -ECANCELED);
  } else if (stopping.at == stage::in_ring) {
    stopping.at = stage::cancel_queued;
    queue_.push_back(stopping);
  }
}

void uring_reactor::run(timeout limit) noexcept {
  for (;;) {
    const bool is_all_in = fill(limit != no_wait);
    if (!is_all_in) limit = no_wait;
    if (limit != no_wait || ring_->needs_enter()) enter(limit);
    const bool has_progress = reap();
    // One call may deliver only part of what is ready. But what is due on another thread stays
    // flagged whatever we do, so go on only while there is progress.
    const bool has_more =
        !queue_.empty() || (!watched_.empty() && !polls_watched_) || ring_->needs_enter();
    if (is_all_in && !(has_progress && has_more)) return;
    limit = no_wait;
  }
}

/// False if the ring had no room for everything.
bool uring_reactor::fill(bool will_sleep) noexcept {
  while (io_operation* const next = queue_.front()) {
    io_uring_sqe* const entry = io_uring_get_sqe(ring_.get());
    if (entry == nullptr) return false;
    queue_.remove(*next);
    if (std::exchange(next->at, stage::in_ring) == stage::cancel_queued) {
      io_uring_prep_cancel(entry, next, 0);
      io_uring_sqe_set_data64(entry, mark_of_cancel);
    } else {
      prepare(*entry, next->request);
      io_uring_sqe_set_data(entry, next);
    }
  }
  return (watched_.empty() || keep_polling(watched_.fd(), mark_of_watched, polls_watched_)) &&
         (!will_sleep || keep_polling(wake_fd_.get(), mark_of_wake_fd, polls_wake_fd_));
}

bool uring_reactor::keep_polling(int fd, std::uint64_t mark, bool& is_polled) noexcept {
  if (is_polled) return true;
  io_uring_sqe* const entry = io_uring_get_sqe(ring_.get());
  if (entry == nullptr) return false;
  io_uring_prep_poll_add(entry, fd, POLLIN);
  io_uring_sqe_set_data64(entry, mark);
  is_polled = true;
  return true;
}

void uring_reactor::stop_polling() noexcept {
  while (polls_wake_fd_ || polls_watched_) {
    if (io_uring_sqe* const entry = io_uring_get_sqe(ring_.get())) {
      io_uring_prep_cancel64(entry, polls_wake_fd_ ? mark_of_wake_fd : mark_of_watched, 0);
      io_uring_sqe_set_data64(entry, mark_of_cancel);
    }
    enter(std::nullopt);
    reap();
  }
}

void uring_reactor::prepare(io_uring_sqe& entry, const io_request& request) const noexcept {
  const int fd = request.fd;
  void* const data = request.data;
  const auto offset = static_cast<std::uint64_t>(request.offset);
  switch (request.code) {
    case opcode::receive:
      io_uring_prep_recv(&entry, fd, data, request.size, 0);
      // The flag came with the same kernel as COOP_TASKRUN.
      if (request.poll_first && ring_->mode() != ring_mode::plain) {
        entry.ioprio |= IORING_RECVSEND_POLL_FIRST;
      }
      return;
    case opcode::read_file:
      io_uring_prep_read(&entry, fd, data, request.size, offset);
      return;
    case opcode::write_file:
      io_uring_prep_writev(&entry, fd, static_cast<iovec*>(data), request.size, offset);
      return;
    case opcode::open:
      io_uring_prep_openat(&entry, AT_FDCWD, static_cast<char*>(data), request.flags, request.size);
      return;
    case opcode::sync:
      io_uring_prep_fsync(&entry, fd, 0);
      return;
    case opcode::sync_data:
      io_uring_prep_fsync(&entry, fd, IORING_FSYNC_DATASYNC);
      return;
    case opcode::stat:
      io_uring_prep_statx(&entry, fd, "", AT_EMPTY_PATH, STATX_SIZE,
                          static_cast<struct statx*>(data));
      return;
    case opcode::close:
      // Otherwise ThreadSanitizer takes the number's next file, such as a pidfd, for this one.
      if (__sanitizer_syscall_pre_impl_close != nullptr) __sanitizer_syscall_pre_impl_close(fd);
      io_uring_prep_close(&entry, fd);
      return;
    case opcode::receive_message:
    case opcode::receive_messages:
    case opcode::accept:
    case opcode::send:
    case opcode::send_message:
    case opcode::send_messages:
    case opcode::await_readable:
    case opcode::await_writable:
    case opcode::read_pipe:
    case opcode::write_pipe:
    case opcode::splice_out:
    case opcode::nothing:
    case opcode::send_file:
    case opcode::copy_range:
      die("an operation that a ring cannot do came to it");
  }
}

void uring_reactor::enter(timeout limit) noexcept {
  ring_->claim();
  int result = 0;
  if (!limit.has_value()) {
    result = io_uring_submit_and_wait(ring_.get(), 1);
  } else if (*limit == no_wait) {
    result = io_uring_submit_and_get_events(ring_.get());
  } else {
    __kernel_timespec longest = to_timespec(*limit);
    io_uring_cqe* first = nullptr;
    result = io_uring_submit_and_wait_timeout(ring_.get(), &first, 1, &longest, nullptr);
  }
  // After these, what was not submitted is still in the ring for the next call.
  if (result >= 0 || result == -EINTR || result == -ETIME || result == -EAGAIN ||
      result == -EBUSY || result == -ENOMEM) {
    return;
  }
  // A completion may be lost, and with it the knowledge of when a buffer is free.
  die("io_uring_enter failed: " + code_of(result).message());
}

/// True if there was progress. A descriptor that stays ready while its call says EAGAIN is none, or
/// `run` would never return to the timer that ends that call.
bool uring_reactor::reap() noexcept {
  bool has_progress = false;
  unsigned count = 0;
  unsigned head = 0;
  io_uring_cqe* completion = nullptr;
  io_uring_for_each_cqe(ring_.get(), head, completion) {
    ++count;
    if (completion->user_data == mark_of_watched) {
      polls_watched_ = false;
      has_progress = serve_watched(no_wait) || has_progress;
      continue;
    }
    has_progress = true;
    if (completion->user_data == mark_of_wake_fd) {
      polls_wake_fd_ = false;
      was_woken_ = true;
    } else if (completion->user_data != mark_of_cancel) {
      on_completion(*static_cast<io_operation*>(io_uring_cqe_get_data(completion)),
                    completion->res);
    }
  }
  io_uring_cq_advance(ring_.get(), count);
  return has_progress;
}

void uring_reactor::on_completion(io_operation& completed, int result) noexcept {
  if (completed.at == stage::cancel_queued) queue_.remove(completed);
  const opcode code = completed.request.code;
  // ECANCELED with no stop: the kernel could not start a thread for it, or its submitter's has
  // exited. A `close` that has run has freed the descriptor, whatever it says.
  const bool is_undone =
      result == -ECANCELED || (code != opcode::close && (result == -EINTR || result == -EAGAIN));
  if (!is_undone) {
    end(completed, result);
  } else if (completed.is_stopping()) {
    end(completed, -ECANCELED);
  } else if (result == -EINTR) {
    submit(completed);
  } else if (is_file_work(code)) {
    offload(completed);
  } else {
    watch(completed);
  }
}

}  // namespace weft::detail
