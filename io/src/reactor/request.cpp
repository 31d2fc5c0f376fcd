#include "reactor/request.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <csignal>
#include <ctime>

#include "system.hpp"

namespace weft::detail {
namespace {

constexpr int send_flags = MSG_NOSIGNAL | MSG_DONTWAIT;

int check_readiness(int fd, short events) noexcept {
  pollfd watched{.fd = fd, .events = events, .revents = 0};
  const int ready = result_of(::poll(&watched, 1, 0));
  return ready == 0 ? -EAGAIN : ready;
}

/// A pipe has no MSG_NOSIGNAL, so this blocks SIGPIPE and takes back the one that it caused.
int write_without_signal(int fd, const iovec* pieces, int count) noexcept {
  sigset_t broken_pipe;
  sigset_t before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  const int result = result_of(::writev(fd, pieces, count));
  // A thread that had it blocked may have one pending that is not ours.
  if (sigismember(&before, SIGPIPE) == 1) return result;
  if (result == -EPIPE) {
    const timespec at_once{};
    sigtimedwait(&broken_pipe, nullptr, &at_once);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return result;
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
    case opcode::accept:
      return result_of(
          ::accept4(fd, static_cast<sockaddr*>(data), request.address_length, accept_flags));
    case opcode::await_readable:
      return check_readiness(fd, POLLIN);
    case opcode::await_writable:
      return check_readiness(fd, POLLOUT);
    case opcode::read_pipe: {
      // Ask first: a FIFO that has had no writer yet reads as ended, but does not poll as ready.
      const int ready = check_readiness(fd, POLLIN);
      return ready < 0 ? ready : result_of(::read(fd, data, request.size));
    }
    case opcode::write_pipe:
      return write_without_signal(fd, static_cast<iovec*>(data), count);
    case opcode::nothing:
      return 0;
    case opcode::read_file:
      return result_of(::pread(fd, data, request.size, request.offset));
    case opcode::write_file:
      return result_of(::pwritev(fd, static_cast<iovec*>(data), count, request.offset));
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
    if (!calls_for_retry(request.code, result)) return result;
  }
}

bool calls_for_retry(opcode code, int result) noexcept {
  switch (-result) {
    case EINTR:
      return true;
    case ECONNABORTED:
    case EHOSTDOWN:
    case EHOSTUNREACH:
    case ENETDOWN:
    case ENETUNREACH:
    case ENONET:
    case ENOPROTOOPT:
    case EPROTO:
      return code == opcode::accept;
    default:
      return false;
  }
}

bool is_output(opcode code) noexcept {
  return code == opcode::send || code == opcode::send_message || code == opcode::await_writable ||
         code == opcode::write_pipe;
}

}  // namespace weft::detail
