#include <stdexcept>
#include <stop_token>
#include <utility>

#include <weft/coro/cancellation.hpp>
#include <weft/job.hpp>

#include "core/worker_context.hpp"

namespace weft {

void job::operator()() {
  if (!valid()) throw std::logic_error("weft: this job is empty: it was called or moved from.");
  if (runnable_->blocks_its_caller()) detail::require_may_block("calling a coroutine job", nullptr);
  const std::stop_token callers_stop = current_stop_token();
  const detail::runnable held = std::move(runnable_);  // Keeps the job alive for `forward`.
  if (!held->try_claim()) return;
  const std::stop_callback forward(callers_stop, detail::stop_forwarder(*held.get()));
  held->retain();
  held->run_outside();
}

std::string_view job::name() const noexcept {
  return valid() ? runnable_->name() : std::string_view();
}

int job::priority() const noexcept { return valid() ? runnable_->priority() : 0; }

}  // namespace weft
