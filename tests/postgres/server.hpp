#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <string>
#include <utility>

#include <weft/io.hpp>

#include "postgres_queries/connection_pool.hpp"

namespace postgres::testing {

// The server that with_server.py has started.

std::filesystem::path server_folder();
/// Its connection string.
std::string server_target();
pid_t postmaster_pid();
void pg_ctl(const std::string& action, const std::string& mode = "fast");

/// A process of the server is stopped for as long as this lives.
class frozen {
 public:
  explicit frozen(pid_t pid);
  frozen(const frozen&) = delete;
  frozen& operator=(const frozen&) = delete;
  ~frozen();

 private:
  pid_t pid_;
};

/// The first field, or "NULL".
std::string first_field(const result& answer);

/// Matches a function that throws an `error`.
inline auto fails_with(const std::string& sqlstate, const std::string& message) {
  return ::testing::Throws<error>(
      ::testing::AllOf(::testing::Property(&error::sqlstate, sqlstate),
                       ::testing::Property(&error::what, ::testing::HasSubstr(message))));
}

/// The test's own thread blocks, and its tasks run on two others.
class server_test : public ::testing::Test {
 protected:
  /// A grace period that no test waits out by accident.
  static connection_options options(
      std::chrono::milliseconds grace_period = std::chrono::minutes(1)) {
    return {.target = server_target(), .grace_period = grace_period};
  }

  template <weft::awaitable A>
  weft::await_result_t<A> run(A work) {
    return threads_.spawn(std::move(work)).get();
  }

  connection open(const connection_options& given = options()) {
    return run(connection::open(given));
  }

  template <class... Values>
  std::string ask(connection& session, const std::string& sql, const Values&... values) {
    return first_field(run(session.query(sql, values...)));
  }

  std::string ask(connection_pool& pool, const std::string& sql) {
    return first_field(run(run(pool.acquire())->query(sql)));
  }

  /// Starts `SELECT columns`, and returns once the server is running it.
  weft::future<result> start(connection& session, const std::string& columns);

  weft::work_stealing_pool threads_{{.threads = 2}};
};

}  // namespace postgres::testing
