#include "log/log.hpp"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <memory>
#include <utility>

#include <weft/coro/detail/futex_mutex.hpp>
#include <weft/coro/detail/no_destructor.hpp>
#include <weft/detail/signal_mask.hpp>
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

loggers& the_loggers() {
  static detail::no_destructor<loggers> instance;
  return instance.value;
}

/// Relaxed: only the thread that runs `exit` can safely log by then.
constinit std::atomic<bool> registry_may_be_gone{false};

/// spdlog's registry is a static too, which this makes first and so does not outlive.
struct registry_sentinel {
  registry_sentinel() { spdlog::default_logger(); }
  registry_sentinel(const registry_sentinel&) = delete;
  registry_sentinel& operator=(const registry_sentinel&) = delete;
  ~registry_sentinel() { registry_may_be_gone.store(true, std::memory_order_relaxed); }
};

std::shared_ptr<spdlog::logger> current_logger() {
  loggers& all = the_loggers();
  const detail::lock_guard lock(all.lock);
  if (all.given != nullptr) return all.given;
  if (registry_may_be_gone.load(std::memory_order_relaxed)) return all.standard_error;
  std::shared_ptr<spdlog::logger> installed = spdlog::default_logger();
  return installed != nullptr && !installed->name().empty() ? installed : all.standard_error;
}

}  // namespace

void set_logger(std::shared_ptr<spdlog::logger> logger) {
  loggers& all = the_loggers();
  const detail::lock_guard lock(all.lock);
  all.given.swap(logger);
}

void detail::prepare_log() {
  if (registry_may_be_gone.load(std::memory_order_relaxed)) return;
  static const registry_sentinel sentinel;
}

void detail::write_log(severity level, std::string_view line) {
  const sigpipe_guard guard;  // Whoever read standard error may be gone.
  current_logger()->log(level == severity::error ? spdlog::level::err : spdlog::level::warn,
                        spdlog::string_view_t(line.data(), line.size()));
  guard.discard_signal();
}

}  // namespace weft
