#include "runtime/scheduler_base.hpp"

#include <chrono>
#include <ctime>
#include <utility>

#include "log/log.hpp"
#include "runtime/driver.hpp"

namespace weft::detail {

char scheduler_base::this_copy = 0;

scheduler_base::scheduler_base(std::string name, reporter::handler on_error,
                               unsigned outside_threads)
    : reporter_(std::make_shared<reporter>(std::move(name), std::move(on_error))),
      recycler_(std::make_shared<block_recycler>(2 * outside_threads)),  // Its own submit too.
      outside_threads_(outside_threads),
      own_guards_(outside_threads_.count()) {
  prepare_log();
}

scheduler_base::scheduler_base(scheduler_base* base) noexcept
    : copy_(base->copy_),
      reporter_(base->reporter_),
      recycler_(base->recycler_),
      thread_owner_(base->thread_owner_),
      outermost_strand_(base->is_strand() ? base->outermost_strand_ : this) {}

timer_service& scheduler_base::timers() { return task_driver().timers(); }

time_point scheduler_base::now() const noexcept { return std::chrono::steady_clock::now(); }

time_point scheduler_base::coarse_now() const noexcept {
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return time_point(std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec));
}

void scheduler_base::report(std::exception_ptr error) noexcept {
  reporter_->report(std::move(error));
}

}  // namespace weft::detail
