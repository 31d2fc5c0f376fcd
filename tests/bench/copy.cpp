// io::copy beside the loop that a user would write. Plain threads feed and drain the sockets.

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include <weft/io.hpp>

#include "harness.hpp"

namespace bench {
namespace {

namespace io = weft::io;

constexpr std::int64_t bulk_bytes = std::int64_t{256} << 20;
constexpr std::size_t piece_bytes = std::size_t{256} << 10U;
constexpr int messages = 20'000;

using copy_function = weft::task<std::uint64_t> (*)(io::stream& source, io::stream& sink);

weft::task<std::uint64_t> with_copy(io::stream& source, io::stream& sink) {
  return io::copy(source, sink);
}

template <std::size_t BufferBytes>
weft::task<std::uint64_t> with_loop(io::stream& source, io::stream& sink) {
  std::vector<char> buffer(BufferBytes);
  for (std::uint64_t total = 0;;) {
    const std::size_t size = co_await source.read_some(buffer);
    if (size == 0) co_return total;
    co_await sink.write_all(std::span(buffer).first(size));
    total += size;
  }
}

/// A connection whose far end is for blocking calls.
struct link {
  link() {
    auto listener = io::tcp_listener::bind("127.0.0.1", 0);
    far = weft::sync_wait(io::tcp_stream::connect(listener.local_endpoint()));
    near = weft::sync_wait(listener.accept());
    far.set_no_delay(true);
    near.set_no_delay(true);
    check(::fcntl(far.native_handle(), F_SETFL, 0), 0);
  }

  io::tcp_stream near;
  io::tcp_stream far;
};

void feed(int fd) {
  const std::vector<char> piece(piece_bytes, 'x');
  for (std::int64_t sent = 0; sent < bulk_bytes; sent += std::ssize(piece)) {
    check(::write(fd, piece.data(), piece.size()), std::ssize(piece));
  }
}

void drain(int fd) {
  std::vector<char> piece(piece_bytes);
  while (::read(fd, piece.data(), piece.size()) > 0) continue;
}

/// An open file without a name.
io::file scratch_file(io::file_mode mode) {
  const auto path =
      std::filesystem::temp_directory_path() / ("weft_bench_" + std::to_string(::getpid()));
  const io::file created = weft::sync_wait(io::file::open(path, io::file_mode::create_new));
  if (mode == io::file_mode::read) feed(created.native_handle());
  io::file opened = weft::sync_wait(io::file::open(path, mode));
  std::filesystem::remove(path);
  return opened;
}

double time_bulk(copy_function copy, io::stream& source, io::stream& sink) {
  return time_checked(
      [&] { return static_cast<std::int64_t>(weft::sync_wait(copy(source, sink))); }, bulk_bytes);
}

double to_socket(copy_function copy, io::stream& source) {
  link out;
  const std::jthread reader(drain, out.far.native_handle());
  const io::tcp_stream& sink = out.near;
  const double time = time_bulk(copy, source, out.near);
  ::shutdown(sink.native_handle(), SHUT_WR);
  return time;
}

double file_to_socket(copy_function copy) {
  io::file source = scratch_file(io::file_mode::read);
  return to_socket(copy, source);
}

double file_to_file(copy_function copy) {
  io::file source = scratch_file(io::file_mode::read);
  io::file sink = scratch_file(io::file_mode::read_write);
  return time_bulk(copy, source, sink);
}

double socket_to_socket(copy_function copy) {
  link in;
  const std::jthread writer([&] {
    feed(in.far.native_handle());
    in.far.shutdown_write();
  });
  return to_socket(copy, in.near);
}

double cpu_milliseconds(clockid_t clock) {
  timespec used{};
  ::clock_gettime(clock, &used);
  return (static_cast<double>(used.tv_sec) * 1e3) + (static_cast<double>(used.tv_nsec) / 1e6);
}

/// Of all threads, since a helper thread sends.
double file_to_socket_cpu(copy_function copy) {
  io::file source = scratch_file(io::file_mode::read);
  const double before = cpu_milliseconds(CLOCK_PROCESS_CPUTIME_ID);
  to_socket(copy, source);
  return cpu_milliseconds(CLOCK_PROCESS_CPUTIME_ID) - before;
}

/// What a proxy pays. The time that passes also holds the work of both its peers.
double socket_to_socket_cpu(copy_function copy) {
  const double before = cpu_milliseconds(CLOCK_THREAD_CPUTIME_ID);
  socket_to_socket(copy);
  return cpu_milliseconds(CLOCK_THREAD_CPUTIME_ID) - before;
}

double echo_small_messages(copy_function copy) {
  link both;
  const std::jthread client([&] {
    std::array<char, 64> message{};
    for (int i = 0; i < messages; ++i) {
      check(::send(both.far.native_handle(), message.data(), message.size(), 0), 64);
      check(::recv(both.far.native_handle(), message.data(), message.size(), MSG_WAITALL), 64);
    }
    both.far.shutdown_write();
  });
  const stopwatch watch;
  check(static_cast<std::int64_t>(weft::sync_wait(copy(both.near, both.near))), messages * 64LL);
  return watch.microseconds() / messages;
}

comparison copy_row(const std::string& name, const char* unit, double (*run)(copy_function)) {
  return {"copy: " + name,
          unit,
          {{"weft", [=] { return run(with_copy); }},
           {"a loop, 64 KiB", [=] { return run(with_loop<piece_bytes / 4>); }},
           {"a loop, 256 KiB", [=] { return run(with_loop<piece_bytes>); }}}};
}

}  // namespace

void add_copy(suite& all) {
  all.push_back(copy_row("256 MiB, file to TCP", "ms", file_to_socket));
  all.push_back(copy_row("256 MiB, file to TCP, CPU of both ends", "ms", file_to_socket_cpu));
  all.push_back(copy_row("256 MiB, file to file", "ms", file_to_file));
  all.push_back(copy_row("256 MiB, TCP to TCP", "ms", socket_to_socket));
  all.push_back(copy_row("256 MiB, TCP to TCP, CPU of the copier", "ms", socket_to_socket_cpu));
  all.push_back(copy_row("an echo of 64 bytes", "us", echo_small_messages));
}

}  // namespace bench
