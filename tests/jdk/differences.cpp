#include "differences.hpp"

namespace weft::testing::jdk {

// Cancelling a running job. The JDK marks the future cancelled at once, the first time,
// and interrupts only if asked to. Our cancel() is the interrupt alone, and answers false.
std::string differences::cancel(scripted_job& job, bool interrupt) {
  if (!job.is(scripted_job::phase::running)) return job.result.cancel() ? "1" : "0";
  if (!cancelled_while_running_.insert(&job).second) return "0";
  return interrupt && job.result.cancel() ? "removed_while_running" : "1";
}

// Submitting after shutdown. We throw under every policy. Three of the JDK's four drop
// the job in silence, and `submit` then gives a future that never completes.
std::string differences::add_after_shutdown(const scripted_job& job, bool with_future,
                                            bool policy_aborts, const std::string& outcome) {
  if (outcome != "rejected") return outcome + "_after_shutdown";
  if (policy_aborts) return outcome;
  if (with_future) submitted_after_shutdown_.insert(&job);
  return "discarded";
}

std::optional<std::string> differences::future_status(scripted_job& job) const {
  if (submitted_after_shutdown_.contains(&job)) return "dropped";
  if (!job.result.valid()) return std::nullopt;
  const std::string status = job.take_status();
  if (cancelled_while_running_.contains(&job)) {
    return status == job.scripted_status() ? "cancelled" : "lost_its_real_outcome";
  }
  // Dropped jobs' futures. The JDK leaves them pending; ours hold the reason.
  const char* const reason = job.returned_by_shutdown_now ? "cancelled" : "rejected";
  return status == reason ? "dropped" : status;
}

}  // namespace weft::testing::jdk
