#include "copy/in_kernel.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>

#include <weft/coro/yield.hpp>

#include "copy/write_despite_stop.hpp"
#include "standard_streams.hpp"

namespace weft::detail {
namespace {

/// Below this, the trips to a helper thread cost about what they save.
constexpr std::uint64_t smallest_large_file = 1U << 20U;
/// A step cannot be cancelled, and other files may be waiting for its thread.
constexpr std::size_t largest_file_step = 4U << 20U;

/// All zero if it fails. It asks no file server, so it does not block.
struct statx cached_status(const descriptor_use& end) noexcept {
  struct statx found{};
  ::statx(end.fd(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO | STATX_SIZE,
          &found);
  return found;
}

/// Zero for a device, and a page at most for what /proc and /sys make up as it is read.
std::uint64_t bytes_left_in(const descriptor_use& file) noexcept {
  const std::uint64_t size = cached_status(file).stx_size;
  return size - std::min(size, static_cast<std::uint64_t>(::lseek(file.fd(), 0, SEEK_CUR)));
}

/// These calls move the offset without the lock that `write` takes, so nobody else may share it.
bool is_own_file(const descriptor_use& end) noexcept {
  return end.state().kind() == descriptor_kind::file && !end.state().is_foreign();
}

/// They have no MSG_DONTWAIT, and the flags of a foreign socket may change at any time.
bool is_socket_that_never_blocks(const descriptor_use& end) noexcept {
  return end.state().kind() == descriptor_kind::socket && !end.state().is_foreign() &&
         is_non_blocking(end.fd());
}

/// Whether plain calls may yet succeed, or will at least show which end is at fault. Other errors
/// must be kept: a socket gives its own only once.
bool is_worth_a_plain_try(int result) noexcept {
  constexpr std::array errors{EAGAIN, EBADF,      EINVAL,    EIO,   ENOMEM,  ENOSYS,
                              EXDEV,  EOPNOTSUPP, EOVERFLOW, EPERM, ETXTBSY, -no_thread};
  return result == 0 || std::ranges::find(errors, -result) != errors.end();
}

/// The pipe that `splice` needs between two sockets. A process has only a few at a time: they take
/// descriptors from its connections, and pages from a quota that all of the user's pipes share.
class splice_pipe {
 public:
  static constexpr int capacity = 256 << 10;

  splice_pipe() noexcept {
    std::array<int, 2> ends{};
    if (alive.fetch_add(1, std::memory_order_relaxed) >= most_alive) return;
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) return;
    reading_.emplace(above_standard_streams(ends[0]));
    writing_.emplace(above_standard_streams(ends[1]));
    is_usable_ = reading_end() >= 0 && ::fcntl(writing_end(), F_SETPIPE_SZ, capacity) >= 0;
  }
  splice_pipe(const splice_pipe&) = delete;
  splice_pipe& operator=(const splice_pipe&) = delete;
  ~splice_pipe() { alive.fetch_sub(1, std::memory_order_relaxed); }

  [[nodiscard]] bool is_usable() const noexcept { return is_usable_; }
  [[nodiscard]] int reading_end() const noexcept { return reading_ ? reading_->get() : -1; }
  [[nodiscard]] int writing_end() const noexcept { return writing_ ? writing_->get() : -1; }

 private:
  static constexpr int most_alive = 16;
  static inline std::atomic<int> alive{0};  // Relaxed: only the count matters.

  std::optional<unique_fd> reading_;
  std::optional<unique_fd> writing_;
  bool is_usable_ = false;
};

}  // namespace

bool is_same_file(const descriptor_use& source, const descriptor_use& sink) noexcept {
  const descriptor_kind socket = descriptor_kind::socket;
  if (source.state().kind() == socket || sink.state().kind() == socket) return false;
  const struct statx one = cached_status(source);
  const struct statx other = cached_status(sink);
  return (S_ISREG(one.stx_mode) || S_ISFIFO(one.stx_mode)) && one.stx_ino == other.stx_ino &&
         one.stx_dev_major == other.stx_dev_major && one.stx_dev_minor == other.stx_dev_minor;
}

task<> copy_large_file(const descriptor_use& source, const descriptor_use& sink,
                       copy_progress& progress) {
  if (!is_own_file(source) || progress.limit < smallest_large_file) co_return;
  const std::uint64_t end = std::min(progress.limit, bytes_left_in(source));
  if (end < smallest_large_file) co_return;
  int from = source.fd();
  // A socket keeps the file's own pages until the peer has them. Whoever opened the file for
  // writing may well reuse it before that.
  const bool sends =
      is_socket_that_never_blocks(sink) && (::fcntl(from, F_GETFL) & O_ACCMODE) == O_RDONLY;
  if (!sends && !is_own_file(sink)) co_return;

  io_request step = sink.request(sends ? opcode::send_file : opcode::copy_range, &from);
  step.offset = current_offset;
  while (progress.written < end) {
    if (sends) {
      const int ready = co_await io_call(sink.request(opcode::await_writable));
      co_await propagate(sink.check(ready));
    }
    // No more than there is. Older kernels would hold back the tail, as if more were to come.
    step.size =
        progress.next_size(std::min<std::uint64_t>(largest_file_step, end - progress.written));
    const int result = co_await io_call(step);
    if (sends && result == -EAGAIN) continue;
    if (result == -EXDEV && step.code == opcode::copy_range) {
      step.code = opcode::send_file;  // It crosses file systems, but shares no blocks.
      continue;
    }
    if (is_worth_a_plain_try(result)) co_return;
    co_await propagate(sink.check(result));
    progress.read = progress.written += static_cast<std::uint64_t>(result);
  }
}

task<> splice_backlog(const descriptor_use& source, const descriptor_use& sink,
                      copy_progress& progress) {
  if (!is_socket_that_never_blocks(source)) co_return;
  if (!is_socket_that_never_blocks(sink) && !S_ISFIFO(cached_status(sink).stx_mode)) co_return;
  const splice_pipe pipe;
  int from = pipe.reading_end();
  while (pipe.is_usable() && !progress.is_complete()) {
    co_await cancellation_point();
    const int taken =
        result_of(::splice(source.fd(), nullptr, pipe.writing_end(), nullptr,
                           progress.next_size(splice_pipe::capacity), SPLICE_F_NONBLOCK));
    if (is_worth_a_plain_try(taken)) co_return;  // It also stops at TCP's urgent data.
    co_await propagate(source.check(taken));
    progress.read += static_cast<std::uint64_t>(taken);
    while (progress.unwritten() != 0) {
      io_request step = sink.request(opcode::splice_out, &from);
      step.size = static_cast<std::uint32_t>(progress.unwritten());
      const int given = co_await write_despite_stop(step);
      co_await propagate(sink.check(given));
      progress.written += static_cast<std::uint64_t>(given);
    }
  }
}

}  // namespace weft::detail
