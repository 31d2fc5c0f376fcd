#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include <weft/io.hpp>

namespace batch {

struct line {
  std::int64_t number = 0;
  std::string text;
};

using line_handler = std::function<weft::task<>(const line&)>;

/// Handles the lines of `source` that are not blank as they arrive, `limit` at a time. At one that
/// is too long or no text, it lets the running calls finish, and throws `std::runtime_error`.
weft::task<> for_each_line(weft::io::stream& source, int limit, const line_handler& handle);

}  // namespace batch
