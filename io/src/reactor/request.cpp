#include "reactor/request.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <span>
#include <utility>

#include <weft/detail/signal_mask.hpp>

#include "descriptor_state.hpp"
#include "reactor/borrowed_fd.hpp"
#include "reactor/foreign_stream.hpp"
#include "standard_streams.hpp"
#include "system.hpp"

namespace weft::detail {
namespace {

constexpr int send_flags = MSG_NOSIGNAL | MSG_DONTWAIT;
/// Then `accept` waits for readiness again, so that an error which stays can be cancelled.
constexpr int most_failed_connections = 64;

int check_readiness(int fd, short events) noexcept {
  pollfd watched{.fd = fd, .events = events, .revents = 0};
  const int ready = result_of(::poll(&watched, 1, 0));
  return ready != 0 ? ready : -EAGAIN;
}

int await_readiness(const io_request& request, short events) noexcept {
  borrowed_fd* const borrowed = borrowed_by(request);
  if (borrowed == nullptr) return check_readiness(request.fd, events);
  return borrowed->use([&] {
    const int ready = check_readiness(request.fd, events);
    return ready < 0 || borrowed->has_same_inode() ? ready : -EBADF;
  });
}

int transfer_on_pipe(const io_request& request, direction way, std::span<iovec> pieces) noexcept {
  if (request.descriptor->is_foreign()) return transfer_foreign(request.fd, way, pieces);
  request.descriptor->make_non_blocking();
  const auto call = way == direction::in ? &::readv : &::writev;
  return result_of(call(request.fd, pieces.data(), static_cast<int>(pieces.size())));
}

int read_pipe(const io_request& request) noexcept {
  // Ask first: a FIFO that has had no writer yet reads as ended, but does not poll as ready.
  if (const int ready = check_readiness(request.fd, POLLIN); ready < 0) {
    return (::fcntl(request.fd, F_GETFL) & O_ACCMODE) == O_WRONLY ? -EBADF : ready;
  }
  iovec room{.iov_base = request.data, .iov_len = request.size};
  return transfer_on_pipe(request, direction::in, std::span(&room, 1));
}

int write_pipe(const io_request& request) noexcept {
  const std::span pieces(static_cast<iovec*>(request.data), request.size);
  const sigpipe_guard guard;
  const int result = transfer_on_pipe(request, direction::out, pieces);
  if (result == -EPIPE) guard.discard_signal();
  return result;
}

int source_of(const io_request& request) noexcept { return *static_cast<int*>(request.data); }

int splice_out(const io_request& request) noexcept {
  const sigpipe_guard guard;
  const int result = result_of(
      ::splice(source_of(request), nullptr, request.fd, nullptr, request.size, SPLICE_F_NONBLOCK));
  // It sends in pieces, so the signal may come with a short count in place of EPIPE.
  if (result != -EAGAIN && std::cmp_less(result, request.size)) guard.discard_signal();
  return result;
}

/// What accept(2) gives for a connection that failed while it was queued.
bool is_failed_connection(int result) noexcept {
  switch (-result) {
    case ECONNABORTED:
    case EHOSTDOWN:
    case EHOSTUNREACH:
    case ENETDOWN:
    case ENETUNREACH:
    case ENONET:
    case ENOPROTOOPT:
    case EOPNOTSUPP:
    case EPROTO:
    case ETIMEDOUT:
      return true;
    default:
      return false;
  }
}

int accept_connection(const io_request& request) noexcept {
  spare_number spare;
  if (spare.error() < 0) return spare.error();
  for (int i = 0; i < most_failed_connections; ++i) {
    const int result = result_of(::accept4(request.fd, static_cast<sockaddr*>(request.data),
                                           request.address_length, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!is_failed_connection(result)) return spare.place(result);
  }
  return -EAGAIN;
}

int accept_foreign(const io_request& request) noexcept {
  // Ask first: another process that closes the listener may put its flag back at any time.
  if (const int ready = check_readiness(request.fd, POLLIN); ready < 0) return ready;
  const lock_guard lock(foreign_flags_lock);
  request.descriptor->make_non_blocking_until_closed();
  return accept_connection(request);
}

int perform_once(const io_request& request) noexcept {
  const int fd = request.fd;
  void* const data = request.data;
  const auto count = static_cast<int>(request.size);
  switch (request.code) {
    case opcode::receive:
      return result_of(::recv(fd, data, request.size, MSG_DONTWAIT));
    case opcode::send:
      return result_of(::send(fd, data, request.size, send_flags));
    case opcode::receive_message:
      return result_of(::recvmsg(fd, static_cast<msghdr*>(data), MSG_DONTWAIT));
    case opcode::send_message:
      return result_of(::sendmsg(fd, static_cast<msghdr*>(data), send_flags));
    case opcode::receive_messages:
      return result_of(
          ::recvmmsg(fd, static_cast<mmsghdr*>(data), request.size, MSG_DONTWAIT, nullptr));
    case opcode::send_messages:
      return result_of(::sendmmsg(fd, static_cast<mmsghdr*>(data), request.size, send_flags));
    case opcode::accept:
      return request.descriptor->is_foreign() ? accept_foreign(request)
                                              : accept_connection(request);
    case opcode::await_readable:
      return await_readiness(request, POLLIN);
    case opcode::await_writable:
      return await_readiness(request, POLLOUT);
    case opcode::read_pipe:
      return read_pipe(request);
    case opcode::write_pipe:
      return write_pipe(request);
    case opcode::splice_out:
      return splice_out(request);
    case opcode::nothing:
      return 0;
    case opcode::read_file: {
      const iovec room{.iov_base = data, .iov_len = request.size};
      return result_of(::preadv2(fd, &room, 1, request.offset, 0));
    }
    case opcode::write_file:
      return result_of(::pwritev2(fd, static_cast<iovec*>(data), count, request.offset, 0));
    case opcode::send_file:  // Helper threads block SIGPIPE.
      return result_of(::sendfile(fd, source_of(request), nullptr, request.size));
    case opcode::copy_range:
      return result_of(
          ::copy_file_range(source_of(request), nullptr, fd, nullptr, request.size, 0));
    case opcode::open:
      return result_of(::open(static_cast<char*>(data), request.flags, request.size));
    case opcode::sync:
      return result_of(::fsync(fd));
    case opcode::sync_data:
      return result_of(::fdatasync(fd));
    case opcode::stat:
      return result_of(
          ::statx(fd, "", AT_EMPTY_PATH, STATX_SIZE, static_cast<struct statx*>(data)));
    case opcode::close:
      // Linux frees the descriptor even when it is interrupted, so there is no second try.
      return ::close(fd) == 0 || errno == EINTR ? 0 : -errno;
  }
  return -EINVAL;
}

}  // namespace

int perform(const io_request& request) noexcept {
  for (;;) {
    const int result = perform_once(request);
    if (result != -EINTR) return result;
  }
}

bool is_output(opcode code) noexcept {
  return code == opcode::send || code == opcode::send_message || code == opcode::send_messages ||
         code == opcode::await_writable || code == opcode::write_pipe || code == opcode::splice_out;
}

}  // namespace weft::detail
