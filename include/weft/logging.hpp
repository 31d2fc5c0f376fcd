#pragma once

#include <memory>

namespace spdlog {
class logger;
}

namespace weft {

/// Sends weft's log lines to `logger`, from any thread at any time. Without one they go to spdlog's
/// default logger if the program has installed a named one, and otherwise to standard error.
///
/// A healthy program logs nothing. Each executor writes at most ten lines on one subject in ten
/// seconds, and says afterwards how many it left out.
void set_logger(std::shared_ptr<spdlog::logger> logger);

}  // namespace weft
