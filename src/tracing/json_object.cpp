#include "tracing/json_object.hpp"

#include <spdlog/fmt/fmt.h>

#include "log/utf8.hpp"

namespace weft::detail {

json_object& json_object::add(std::string_view key, std::string_view json) {
  members_.append(members_.empty() ? "\"" : ",\"").append(key).append("\":").append(json);
  return *this;
}

json_object& json_object::text(std::string_view key, std::string_view value) {
  add(key, "\"");
  for (const char each : as_utf8(value)) {
    if (static_cast<unsigned char>(each) < 0x20) {
      members_ += fmt::format("\\u{:04x}", static_cast<int>(each));
    } else {
      if (each == '"' || each == '\\') members_ += '\\';
      members_ += each;
    }
  }
  members_ += '"';
  return *this;
}

json_object& json_object::number(std::string_view key, std::int64_t value) {
  return add(key, std::to_string(value));
}

json_object& json_object::microseconds(std::string_view key, std::chrono::nanoseconds value) {
  return add(key, fmt::format("{}.{:03}", value.count() / 1000, value.count() % 1000));
}

json_object& json_object::flag(std::string_view key) { return add(key, "true"); }

json_object& json_object::object(std::string_view key, const json_object& value) {
  return add(key, value.str());
}

}  // namespace weft::detail
