#include <stdexcept>

#include <weft/job.hpp>

#include "core/seat.hpp"

namespace weft {

void job::operator()() {
  if (!valid()) throw std::logic_error("weft: this job is empty: it was called or moved from.");
  if (ticket_->blocks_its_caller()) detail::require_may_block("calling a coroutine job", nullptr);
  detail::job_state& state = *ticket_.release();
  if (state.try_claim()) {
    state.run_outside();
  } else {
    state.release();
  }
}

std::string_view job::name() const noexcept {
  return valid() ? ticket_->name() : std::string_view();
}

int job::priority() const noexcept { return valid() ? ticket_->priority() : 0; }

}  // namespace weft
