#include "log/log.hpp"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <memory>
#include <utility>

#include <weft/coro/detail/futex_mutex.hpp>
#include <weft/logging.hpp>

namespace weft {
namespace {

struct loggers {
  detail::futex_mutex lock;
  std::shared_ptr<spdlog::logger> given;
  // spdlog's own default writes to standard output, which belongs to the program.
  std::shared_ptr<spdlog::logger> standard_error =
      std::make_shared<spdlog::logger>("", std::make_shared<spdlog::sinks::stderr_sink_mt>());
};

/// Never destroyed: a pool with static lifetime may log after every other static is gone.
loggers& the_loggers() {
  static auto* const instance = new loggers;
  return *instance;
}

std::shared_ptr<spdlog::logger> current_logger() {
  loggers& all = the_loggers();
  const detail::lock_guard lock(all.lock);
  if (all.given != nullptr) return all.given;
  std::shared_ptr<spdlog::logger> installed = spdlog::default_logger();
  return installed != nullptr && !installed->name().empty() ? installed : all.standard_error;
}

}  // namespace

void set_logger(std::shared_ptr<spdlog::logger> logger) {
  loggers& all = the_loggers();
  const detail::lock_guard lock(all.lock);
  all.given.swap(logger);
}

void detail::prepare_log() { spdlog::default_logger(); }

void detail::write_log(severity level, std::string_view line) {
  current_logger()->log(level == severity::error ? spdlog::level::err : spdlog::level::warn,
                        spdlog::string_view_t(line.data(), line.size()));
}

}  // namespace weft
