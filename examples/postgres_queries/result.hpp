#pragma once

#include <libpq-fe.h>

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace postgres {

/// What a statement returned, as text.
class result {
 public:
  explicit result(PGresult* owned) noexcept : handle_(owned, &PQclear) {}

  [[nodiscard]] int rows() const noexcept { return PQntuples(handle_.get()); }
  [[nodiscard]] int columns() const noexcept { return PQnfields(handle_.get()); }
  /// Such as "UPDATE 3".
  [[nodiscard]] std::string_view command_tag() const noexcept { return PQcmdStatus(handle_.get()); }

  /// Empty for NULL. The text lives as long as this result.
  [[nodiscard]] std::optional<std::string_view> at(int row, int column) const {
    if (row < 0 || row >= rows() || column < 0 || column >= columns()) {
      throw std::out_of_range("the result has no such row or column");
    }
    if (PQgetisnull(handle_.get(), row, column) != 0) return std::nullopt;
    return PQgetvalue(handle_.get(), row, column);
  }

  [[nodiscard]] const PGresult* native_handle() const noexcept { return handle_.get(); }

 private:
  std::unique_ptr<PGresult, decltype(&PQclear)> handle_;
};

/// A failure of the server, or of the connection to it.
class error : public std::runtime_error {
 public:
  error(const std::string& message, std::string sqlstate)
      : std::runtime_error(message), sqlstate_(std::move(sqlstate)) {}

  /// The server's code. Where it sent none: 08001 if no connection was made, 08006 if one was lost.
  [[nodiscard]] const std::string& sqlstate() const noexcept { return sqlstate_; }

 private:
  std::string sqlstate_;
};

}  // namespace postgres
