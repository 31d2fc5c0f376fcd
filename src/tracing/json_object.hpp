#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace weft::detail {

/// Builds the text of a JSON object. Keys are written as they are.
class json_object {
 public:
  /// Bytes that are not UTF-8 become U+FFFD.
  json_object& text(std::string_view key, std::string_view value);
  json_object& number(std::string_view key, std::int64_t value);
  /// To the nanosecond. `value` is not negative.
  json_object& microseconds(std::string_view key, std::chrono::nanoseconds value);
  json_object& flag(std::string_view key);
  json_object& object(std::string_view key, const json_object& value);

  [[nodiscard]] std::string str() const { return '{' + members_ + '}'; }

 private:
  json_object& add(std::string_view key, std::string_view json);

  std::string members_;
};

}  // namespace weft::detail
