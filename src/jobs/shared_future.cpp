#include <memory>
#include <span>
#include <stdexcept>

#include <weft/shared_future.hpp>

namespace weft::detail {
namespace {

std::span<future_state* const> require_untaken(future_state* const& source) {
  if (source->is_taken()) {
    throw std::logic_error("weft: the result of this future was taken already. Share it first.");
  }
  return {&source, 1};
}

const future_state& source_in(const std::shared_ptr<const shared_state>& shared) {
  if (shared == nullptr) throw_empty_future();
  return shared->source();
}

}  // namespace

shared_state::shared_state(future_state* source) : completion_(require_untaken(source)) {}

shared_ready_wait::shared_ready_wait(const std::shared_ptr<const shared_state>& shared)
    : shared_ready_wait(shared, source_in(shared)) {}

shared_ready_wait::shared_ready_wait(const std::shared_ptr<const shared_state>& shared,
                                     const future_state& source)
    : growth_wait(shared->completion(), 0, source_of(source),
                  source.runs_on() != nullptr ? "job" : "promise"),
      shared_(shared) {
  require_not_own(source, "co_await");
}

void shared_ready_wait::require_thread_for_job() const {
  if (!source().is_ready() && !stop_requested()) require_thread_for(source());
}

}  // namespace weft::detail
