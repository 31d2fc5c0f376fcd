#include "runtime/thread_starter.hpp"

#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

#include "platform/process_exit.hpp"

namespace weft::detail {
namespace {

constexpr std::int64_t smallest_stack = std::int64_t{128} * 1024;

constinit thread_local const reporter* log_of_own_pool = nullptr;

void validate(const thread_options& options) {
  if (options.stack_size != 0 && options.stack_size < smallest_stack) {
    throw std::invalid_argument("weft: stack_size must be 0 or at least 128 KiB, but is " +
                                std::to_string(options.stack_size));
  }
  for (const int cpu : options.cpus) {
    if (cpu < 0 || cpu >= cpu_set::capacity) {
      throw std::invalid_argument("weft: cpus names " + std::to_string(cpu) + ", which is no CPU");
    }
  }
}

}  // namespace

thread_starter::thread_starter(thread_factory factory, reporter& log)
    : factory_(std::move(factory)), log_(log) {
  if (factory_.custom_ && !factory_.start_) {
    throw std::invalid_argument("weft: thread_factory must not be empty");
  }
  thread_options& options = factory_.options_;
  validate(options);
  if (options.name.empty()) options.name = std::string(log.name()) + "-thread";
}

void thread_starter::reset_affinity() noexcept {
  // It fails if the process has lost all of those CPUs since. The inherited ones will do then.
  ::sched_setaffinity(0, cpu_set::bytes, creator_cpus_.native());
}

bool thread_starter::has_started_this_thread(const reporter& log) noexcept {
  return log_of_own_pool == &log;
}

thread_handle thread_starter::start(std::function<void()> work, std::function<void()> on_exit) {
  std::function<void()> body = [this, work = std::move(work), on_exit = std::move(on_exit)] {
    const exit_watch watch;
    log_of_own_pool = &log_;
    if (!factory_.custom_ && factory_.options_.cpus.empty()) reset_affinity();
    log_.call_hook(factory_.options_.on_start);
    work();
    log_.call_hook(factory_.options_.on_stop);
    log_of_own_pool = nullptr;  // A factory's thread may outlive the pool.
    on_exit();
  };
  // A signal that the pool's creator had blocked stays so, whoever happens to need the thread.
  sigset_t blocked = inheritable_signal_mask();
  sigorset(&blocked, &blocked, &creator_signals_);
  const signal_mask_guard inherited(SIG_SETMASK, blocked);
  if (!factory_.custom_) {
    return {factory_.options_.name, '-' + std::to_string(++started_), factory_.options_,
            std::move(body)};
  }
  std::thread thread = factory_.start_([body = std::move(body)] { run_after_ended_threads(body); });
  if (!thread.joinable()) {
    throw std::system_error(std::make_error_code(std::errc::resource_unavailable_try_again),
                            "weft: the thread_factory gave no thread");
  }
  return thread_handle(std::move(thread));
}

}  // namespace weft::detail
