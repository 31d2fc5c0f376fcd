#include <malloc.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <fstream>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "asio_tls_peer.hpp"
#include "echo_client.hpp"
#include "harness.hpp"
#include "tls_ends.hpp"

namespace bench {
namespace {

constexpr std::size_t kibibyte = 1024;
constexpr std::size_t mebibyte = 1024 * kibibyte;

struct tls_library {
  decltype(&with_weft::start_tls_server) start_server;
  decltype(&with_weft::make_tls_clients) make_clients;
};

void compare_tls(suite& all, std::string name, std::string unit,
                 const std::function<double(const tls_library&)>& cost) {
  constexpr tls_library ours{with_weft::start_tls_server, with_weft::make_tls_clients};
  constexpr tls_library theirs{with_asio::start_tls_server, with_asio::make_tls_clients};
  all.push_back({std::move(name),
                 std::move(unit),
                 {{"weft", [=] { return cost(ours); }}, {"Asio", [=] { return cost(theirs); }}}});
}

struct tls_work {
  tls_traffic traffic = {};
  int connections = 1;
  void (tls_client_end::*step)(int times) = &tls_client_end::request;
  /// On each connection.
  int times = 0;
};

double microseconds_on(clockid_t clock) {
  timespec now{};
  checked_call(::clock_gettime(clock, &now), "clock_gettime");
  return (static_cast<double>(now.tv_sec) * 1e6) + (static_cast<double>(now.tv_nsec) / 1e3);
}

/// Both ends are `library`'s.
double microseconds_per_step(const tls_library& library, const tls_work& work, clockid_t clock) {
  lift_file_limit();
  auto server = library.start_server(work.traffic);
  const auto clients = library.make_clients(server->port(), work.traffic, work.connections);
  clients->connect();
  const double start = microseconds_on(clock);
  std::invoke(work.step, *clients, work.times);
  const double took = microseconds_on(clock) - start;
  server.reset();  // Before it sees the clients leave without `close_notify`.
  return took / (work.connections * work.times);
}

/// A row of elapsed time, and one of the CPU time of both ends, which other programs disturb less.
void time_tls(suite& all, const std::string& name, const tls_work& work) {
  for (const clockid_t clock : {CLOCK_MONOTONIC, CLOCK_PROCESS_CPUTIME_ID}) {
    compare_tls(all, (clock == CLOCK_MONOTONIC ? "tls time: " : "tls CPU: ") + name, "us",
                [=](const tls_library& each) { return microseconds_per_step(each, work, clock); });
  }
}

double resident_bytes() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;  // The second figure.
  return pages * static_cast<double>(::sysconf(_SC_PAGESIZE));
}

/// Makes one request, and keeps only the socket, so that all memory that stays is the server's.
int leave_idle_connection(SSL_CTX* context, int port, const tls_traffic& traffic) {
  const int fd = connect_on_loopback(port);
  const std::unique_ptr<SSL, void (*)(SSL*)> client(SSL_new(context), SSL_free);
  check(SSL_set_fd(client.get(), fd), 1);
  check(SSL_connect(client.get()), 1);
  const std::span<const char> request = byte_sequence().next(traffic.request_bytes);
  check(SSL_write(client.get(), request.data(), static_cast<int>(request.size())),
        std::ssize(request));
  byte_sequence received;
  std::array<char, 16 * kibibyte> buffer{};
  for (std::size_t left = traffic.reply_bytes, size = 0; left != 0; left -= size) {
    check(SSL_read_ex(client.get(), buffer.data(), buffer.size(), &size), 1);
    received.expect(std::span(buffer).first(size));
  }
  return fd;
}

double kibibytes_per_idle_connection(const tls_library& library, const tls_traffic& traffic,
                                     double (*gauge)()) {
  constexpr int count = 500;
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context(SSL_CTX_new(TLS_client_method()),
                                                             SSL_CTX_free);
  pin_tls_settings(context.get());
  lift_file_limit();
  auto server = library.start_server(traffic);
  // The first pays for what all share.
  std::vector<int> sockets{leave_idle_connection(context.get(), server->port(), traffic)};
  ::malloc_trim(0);  // Otherwise the pages that earlier work has freed would hide the growth.
  const double before = gauge();
  for (int i = 0; i < count; ++i) {
    sockets.push_back(leave_idle_connection(context.get(), server->port(), traffic));
  }
  const double growth = gauge() - before;
  server.reset();
  for (const int fd : sockets) ::close(fd);
  return growth / count / kibibyte;
}

void weigh_tls(suite& all, const std::string& name, const tls_traffic& traffic) {
  for (const auto gauge : {resident_bytes, heap_bytes}) {
    compare_tls(all, (gauge == heap_bytes ? "tls heap: " : "tls resident: ") + name, "KiB",
                [=](const tls_library& each) {
                  return kibibytes_per_idle_connection(each, traffic, gauge);
                });
  }
}

tls_work bulk_transfer(std::size_t write_bytes, std::size_t read_bytes) {
  return {.traffic = {.request_bytes = 32 * mebibyte,
                      .write_bytes = write_bytes,
                      .read_bytes = read_bytes},
          .times = 4};
}

tls_work handshakes(bool resumes) {
  return {.traffic = {.resumes = resumes},
          .connections = 16,
          .step = &tls_client_end::reconnect,
          .times = 25};
}

}  // namespace

void add_tls(suite& all) {
  time_tls(all, "bulk, 32 MiB in writes of 1 MiB", bulk_transfer(mebibyte, 64 * kibibyte));
  time_tls(all, "bulk, 32 MiB in writes of 16 KiB", bulk_transfer(16 * kibibyte, 16 * kibibyte));
  time_tls(all, "64-byte echo, 1 connection", {.times = 10'000});
  time_tls(all, "64-byte echo, 64 connections", {.connections = 64, .times = 400});
  time_tls(all, "64-byte echo, 1000 connections", {.connections = 1000, .times = 30});
  time_tls(all, "4 KiB echo, 16 connections",
           {.traffic = {.request_bytes = 4 * kibibyte,
                        .reply_bytes = 4 * kibibyte,
                        .read_bytes = 16 * kibibyte},
            .connections = 16,
            .times = 500});
  time_tls(all, "full handshake", handshakes(false));
  time_tls(all, "resumed handshake", handshakes(true));
  weigh_tls(all, "idle after 64 bytes each way", {});
  weigh_tls(all, "idle after 256 KiB each way",
            {.request_bytes = 256 * kibibyte, .reply_bytes = 256 * kibibyte});
}

}  // namespace bench
