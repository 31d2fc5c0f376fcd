#pragma once

#include <sys/socket.h>

#include <cstdint>

namespace weft::detail {

class borrowed_fd;
class descriptor_state;

/// In three groups, whose order the functions below rely on.
enum class opcode : std::uint8_t {
  // On a ring this is a ring operation. Without one, or when it says EAGAIN, it waits for
  // readiness.
  receive,  ///< Into `data`.

  // These always wait for readiness. In a ring, output would be held back until the worker next
  // polls, and a write to a pipe may raise SIGPIPE. And a ring holds on to its sockets for some
  // milliseconds after the process is killed, which would keep a listener's or UDP port bound.
  receive_message,   ///< `data` is a `msghdr`.
  receive_messages,  ///< `data` is `size` mmsghdrs.
  accept,            ///< `data` is a `sockaddr`, and `address_length` its length.
  send,              ///< From `data`.
  send_message,      ///< `data` is a `msghdr`.
  send_messages,     ///< `data` is `size` mmsghdrs.
  await_readable,    ///< `data` is null, or a `borrowed_fd`.
  await_writable,    ///< The same.
  read_pipe,         ///< Into `data`.
  write_pipe,        ///< `data` is `size` iovecs.
  splice_out,        ///< `data` is the descriptor of a pipe that holds `size` bytes.
  nothing,           ///< Returns 0 at once.

  // A file is never "not ready". Without a ring, these block a helper thread.
  read_file,   ///< Into `data`, from `offset`.
  write_file,  ///< `data` is `size` iovecs.
  send_file,   ///< `data` is the descriptor of the source. A full socket gives -EAGAIN.
  copy_range,  ///< `data` is the descriptor of the source.
  open,        ///< `data` is the path, and `size` the permissions.
  sync,
  sync_data,
  stat,  ///< `data` is a `statx`.
  close,
};

inline bool needs_readiness(opcode code) noexcept {
  return code >= opcode::receive_message && code <= opcode::nothing;
}

inline bool is_file_work(opcode code) noexcept { return code >= opcode::read_file; }

/// As an `io_request::offset`: the kernel's own, which the call moves.
inline constexpr std::int64_t current_offset = -1;

/// One system call, for either backend. All that it points to lives in the awaiting task.
struct io_request {
  opcode code;
  /// The socket was empty at the last try, so another before it is ready is likely a waste.
  bool poll_first = false;
  int fd = -1;
  /// For the task dump.
  const char* name = "";
  /// Whose `close` aborts it, if anyone's.
  descriptor_state* descriptor = nullptr;
  void* data = nullptr;
  std::uint32_t size = 0;
  int flags = 0;
  std::int64_t offset = 0;
  socklen_t* address_length = nullptr;
};

/// Makes the call on this thread, and returns a count, a descriptor or a negative `errno`. Only
/// file work blocks; the rest returns -EAGAIN instead.
int perform(const io_request& request) noexcept;

/// Null unless its descriptor is another library's.
inline borrowed_fd* borrowed_by(const io_request& request) noexcept {
  const bool may_borrow =
      request.code == opcode::await_readable || request.code == opcode::await_writable;
  return may_borrow ? static_cast<borrowed_fd*>(request.data) : nullptr;
}

/// Whether a ring must not be given this file work. It leaves the file offset where it was after a
/// short write, and moves it without the lock that `write` takes. Either overwrites data. It has no
/// `send_file` or `copy_range` at all, and those always use the file offset.
inline bool needs_own_thread(const io_request& request) noexcept {
  return request.offset == current_offset;
}

/// Whether -EAGAIN means "not writable", rather than "not readable".
bool is_output(opcode code) noexcept;

}  // namespace weft::detail
