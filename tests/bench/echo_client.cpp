#include "echo_client.hpp"

#include <liburing.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <system_error>
#include <thread>
#include <vector>

#include "harness.hpp"

namespace bench {
namespace {

constexpr long message_bytes = 64;
/// With room for a reply that is too long.
using message = std::array<std::int64_t, (message_bytes / sizeof(std::int64_t)) + 1>;

struct connection {
  int fd = -1;
  message request{};
  message reply{};
  double sent_at = 0;
};

int open_socket() {
  return static_cast<int>(checked_call(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
}

int tcp_socket() {
  const int fd = open_socket();
  const int on = 1;  // Accepted sockets inherit it.
  checked_call(::setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
  return fd;
}

int listen_on_loopback(sockaddr_in& address) {
  lift_file_limit();
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  const int fd = tcp_socket();
  checked_call(::bind(fd, reinterpret_cast<sockaddr*>(&address), size), "bind");
  checked_call(::listen(fd, SOMAXCONN), "listen");
  checked_call(::getsockname(fd, reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
  return fd;
}

void queue_request(io_uring& ring, connection& each, std::uint8_t send_flags, std::size_t wanted) {
  io_uring_sqe* const send = io_uring_get_sqe(&ring);
  io_uring_prep_send(send, each.fd, each.request.data(), message_bytes, MSG_NOSIGNAL);
  io_uring_sqe_set_data(send, &each);
  send->flags = send_flags | IOSQE_CQE_SKIP_SUCCESS;
  io_uring_sqe* const receive = io_uring_get_sqe(&ring);
  io_uring_prep_recv(receive, each.fd, each.reply.data(), wanted, MSG_WAITALL);
  io_uring_sqe_set_data(receive, &each);
  receive->ioprio |= IORING_RECVSEND_POLL_FIRST;
}

/// Waits for at least one, and checks each.
template <class Take>
void for_each_reply(io_uring& ring, Take take) {
  io_uring_submit_and_wait(&ring, 1);
  for (io_uring_cqe* done = nullptr; io_uring_cq_ready(&ring) > 0; io_uring_cqe_seen(&ring, done)) {
    io_uring_peek_cqe(&ring, &done);
    connection& each = *static_cast<connection*>(io_uring_cqe_get_data(done));
    check(done->res, message_bytes);
    check(each.reply[0], each.request[0]);
    take(each);
  }
}

/// Gives the time of each round trip, in microseconds.
std::vector<double> exchange(io_uring& ring, std::vector<connection>& all, int count) {
  const stopwatch watch;
  std::vector<double> times;
  times.reserve(static_cast<std::size_t>(count));
  int sent = 0;
  const auto send_next = [&](connection& each) {
    if (sent == count) return;
    each.request[0] = ++sent;
    each.sent_at = watch.microseconds();
    queue_request(ring, each, 0, message_bytes);
  };
  for (connection& each : all) send_next(each);
  while (std::ssize(times) < count) {
    for_each_reply(ring, [&](connection& each) {
      times.push_back(watch.microseconds() - each.sent_at);
      send_next(each);
    });
  }
  return times;
}

/// Closes with a reset, so that neither end stays in TIME_WAIT and the ports never run out.
void close_with_reset(int fd) {
  const linger not_at_all{.l_onoff = 1, .l_linger = 0};
  checked_call(::setsockopt(fd, SOL_SOCKET, SO_LINGER, &not_at_all, sizeof not_at_all), "linger");
  ::close(fd);
}

/// Gives the time of each connection, in microseconds.
std::vector<double> visit(io_uring& ring, std::vector<connection>& all, const sockaddr_in& server,
                          int count) {
  const stopwatch watch;
  std::vector<double> times;
  times.reserve(static_cast<std::size_t>(count));
  int begun = 0;
  const auto connect_next = [&](connection& each) {
    if (begun == count) return;
    each.request[0] = ++begun;
    each.sent_at = watch.microseconds();
    each.fd = open_socket();
    io_uring_sqe* const connect = io_uring_get_sqe(&ring);
    io_uring_prep_connect(connect, each.fd, reinterpret_cast<const sockaddr*>(&server),
                          sizeof server);
    io_uring_sqe_set_data(connect, &each);
    connect->flags |= IOSQE_IO_LINK | IOSQE_CQE_SKIP_SUCCESS;
    // Asking for more than the reply makes it wait for the end of the stream too.
    queue_request(ring, each, IOSQE_IO_LINK, message_bytes + 1);
  };
  for (connection& each : all) connect_next(each);
  while (std::ssize(times) < count) {
    for_each_reply(ring, [&](connection& each) {
      times.push_back(watch.microseconds() - each.sent_at);
      close_with_reset(each.fd);
      connect_next(each);
    });
  }
  return times;
}

double nanoseconds_of(timeval time) {
  return (static_cast<double>(time.tv_sec) * 1e9) + (static_cast<double>(time.tv_usec) * 1e3);
}

double cpu_nanoseconds(int who) {
  rusage used{};
  checked_call(::getrusage(who, &used), "getrusage");
  return nanoseconds_of(used.ru_utime) + nanoseconds_of(used.ru_stime);
}

/// Of the other threads, and of child processes that have ended.
double cpu_nanoseconds_of_others() {
  return cpu_nanoseconds(RUSAGE_SELF) + cpu_nanoseconds(RUSAGE_CHILDREN) -
         cpu_nanoseconds(RUSAGE_THREAD);
}

}  // namespace

long checked_call(long result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

void lift_file_limit() {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
}

int connect_on_loopback(int port) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port = htons(static_cast<std::uint16_t>(port));
  const int fd = tcp_socket();
  checked_call(::connect(fd, reinterpret_cast<sockaddr*>(&address), sizeof address), "connect");
  return fd;
}

void open_ring(io_uring& ring, int entries) {
  const int error = io_uring_queue_init(static_cast<unsigned>(entries), &ring,
                                        IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);
  if (error < 0) throw std::system_error(-error, std::generic_category(), "io_uring_setup");
}

echo_figures measure_echo(const echo_server& server, int connections, int round_trips) {
  sockaddr_in address{};
  const double cpu_before = cpu_nanoseconds_of_others();
  std::thread serving(server, echo_service{listen_on_loopback(address), connections, false});
  io_uring ring{};
  open_ring(ring, 2 * connections);
  std::vector<connection> all(static_cast<std::size_t>(connections));
  for (connection& each : all) each.fd = connect_on_loopback(ntohs(address.sin_port));

  exchange(ring, all, connections);  // Once every connection has answered, all are accepted.
  const stopwatch watch;
  const std::vector<double> times = exchange(ring, all, round_trips);
  const double took = watch.nanoseconds();

  for (const connection& each : all) {
    ::shutdown(each.fd, SHUT_WR);  // The server reads this end of the stream, and not the reset.
    close_with_reset(each.fd);
  }
  io_uring_queue_exit(&ring);
  serving.join();
  return {.nanoseconds_each = took / round_trips,
          .p99_microseconds = percentile(times, 0.99),
          .server_nanoseconds_each =
              (cpu_nanoseconds_of_others() - cpu_before) / (connections + round_trips)};
}

echo_figures measure_short_connections(const echo_server& server, int at_once, int connections) {
  const int warm_up = connections / 10;
  sockaddr_in address{};
  const double cpu_before = cpu_nanoseconds_of_others();
  std::thread serving(server,
                      echo_service{listen_on_loopback(address), warm_up + connections, true});
  io_uring ring{};
  open_ring(ring, 3 * at_once);
  std::vector<connection> all(static_cast<std::size_t>(at_once));

  visit(ring, all, address, warm_up);
  const stopwatch watch;
  const std::vector<double> times = visit(ring, all, address, connections);
  const double took = watch.nanoseconds();

  io_uring_queue_exit(&ring);
  serving.join();
  return {.nanoseconds_each = took / connections,
          .p99_microseconds = percentile(times, 0.99),
          .server_nanoseconds_each =
              (cpu_nanoseconds_of_others() - cpu_before) / (warm_up + connections)};
}

}  // namespace bench
