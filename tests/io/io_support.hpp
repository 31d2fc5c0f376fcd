#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <exception>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>

#include <weft/io.hpp>

#include "support/scratch_folder.hpp"

namespace weft::testing::io_tests {

using namespace std::chrono_literals;
using namespace weft::io;
using ::testing::HasSubstr;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool is_sanitized = true;
#elif defined(__clang__)
inline constexpr bool is_sanitized =
    __has_feature(address_sanitizer) || __has_feature(thread_sanitizer);
#else
inline constexpr bool is_sanitized = false;
#endif

/// A test whose body is a task, run by `sync_wait`. It must leave no descriptor behind.
#define IO_TEST(suite, name)                      \
  task<> suite##_##name();                        \
  TEST(suite, name) { run_test(suite##_##name); } \
  task<> suite##_##name()

void run_test(task<> (*body)());

/// Whether the kernel lets this process make a ring, asked without weft.
bool kernel_allows_rings();

/// Makes the system `call` fail with `error`, on this thread and those that it starts.
void deny(unsigned call, unsigned error);

/// What an operation threw.
struct failure {
  enum kind_type : std::uint8_t { none, system, cancelled, timeout, logic };

  failure() = default;
  explicit failure(const std::exception_ptr& error);

  kind_type kind = none;
  std::error_code code;
  std::string what;
  std::size_t bytes = 0;
};

template <class T>
task<failure> failure_of(task<T> operation) {
  try {
    static_cast<void>(co_await operation);
  } catch (...) {
    co_return failure(std::current_exception());
  }
  co_return failure();
}

/// On an executor with one thread: lets the other tasks run until they wait, and the kernel hear of
/// their I/O.
task<> settle();

/// Awaits `first`, and `then` once `first` waits.
template <class T>
task<failure> failure_when(task<T> first, task<> then) {
  const auto later = [&]() -> task<> {
    co_await settle();
    co_await then;
  };
  auto both = co_await when_all(failure_of(std::move(first)), later());
  co_return std::get<0>(both);
}

struct connection {
  connection(tcp_stream connected, tcp_stream accepted)
      : client(std::move(connected)), server(std::move(accepted)) {}

  tcp_stream client;
  tcp_stream server;
};

task<connection> connect_on_loopback(const char* address = "127.0.0.1");

task<std::string> read_to_end(stream& source);
task<std::string> read_text(stream& source, std::size_t size);
task<> write_and_close(stream& sink, const_buffer bytes);

/// Bytes in which a piece that is lost, repeated or out of order shows.
std::string pattern(std::size_t size);

}  // namespace weft::testing::io_tests
