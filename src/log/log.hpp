#pragma once

// src/log: where weft's warnings and unobserved errors go. This is the only folder that talks to
// spdlog's loggers; `reporter` adds each executor's name, `on_error` and rate limits.

#include <cstdint>
#include <string_view>

namespace weft::detail {

enum class severity : std::uint8_t { warning, error };

/// Makes spdlog's registry now, so that it outlives an executor with static lifetime. One that
/// is made after the registry has gone logs to standard error.
void prepare_log();

/// Writes `line` as it is to the logger that `set_logger` describes.
void write_log(severity level, std::string_view line);

}  // namespace weft::detail
