#pragma once

#include <libpq-fe.h>

#include <chrono>
#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weft/weft.hpp>

#include "result.hpp"

namespace postgres {

/// Text, or `std::nullopt` for NULL.
using parameter = std::optional<std::string>;

struct connection_options {
  /// In either of libpq's forms: "host=db dbname=shop" or "postgresql://db/shop".
  std::string target;
  /// How long the server may take to end a cancelled statement, before the connection is closed.
  std::chrono::milliseconds grace_period = std::chrono::seconds(5);
};

/// A session with the server, for one task at a time.
class connection {
 public:
  /// Throws `error`. libpq ignores `connect_timeout` here, so use `weft::with_timeout`.
  ///
  /// Resumes on: the caller's executor.
  /// Cancellation: throws `cancelled_error`, after a host name lookup that has begun.
  static weft::task<connection> open(connection_options options);

  /// Runs one statement, with `values` for $1, $2 and so on, and never a second time. Throws
  /// `error`, or `std::invalid_argument` for text that PostgreSQL cannot take.
  ///
  /// Resumes on: the caller's executor.
  /// Cancellation: cancels the statement on the server, and gives its real outcome. If the grace
  /// period passes first, the connection is closed and the statement may still take effect.
  weft::task<result> query(std::string sql, std::vector<parameter> values);

  /// The same without braces, which g++ 12 cannot compile in a `co_await`.
  template <std::convertible_to<parameter>... Values>
  weft::task<result> query(std::string sql, Values... values) {
    return query(std::move(sql), std::vector<parameter>{parameter(std::move(values))...});
  }

  [[nodiscard]] bool is_open() const noexcept { return PQstatus(handle_.get()) == CONNECTION_OK; }
  /// Open, in no transaction, and with no sign that the server has left.
  [[nodiscard]] bool is_reusable() const noexcept;

 private:
  struct reply;

  connection(PGconn* owned, std::chrono::milliseconds grace_period) noexcept
      : handle_(owned, &PQfinish), grace_period_(grace_period) {}

  void send(const std::string& sql, const std::vector<parameter>& values);
  bool take_results(reply& answer);
  weft::task<> receive(reply& answer);
  weft::task<> cancel(reply& answer);
  [[noreturn]] void close_and_throw(const error& failure);

  std::unique_ptr<PGconn, decltype(&PQfinish)> handle_;
  std::chrono::milliseconds grace_period_;
};

}  // namespace postgres
