#include "introspection/unstarted_snapshot.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <string_view>
#include <tuple>

#include <weft/detail/timed_job.hpp>

#include "introspection/walking.hpp"

namespace weft::detail {
namespace {

/// Counts jobs by what they read as. It allocates only for the first of a group.
class job_tally {
 public:
  void add(const job_state& job, unstarted_state state, bool is_on_strand, time_point due = {}) {
    const std::tuple key(state, is_on_strand, job.name());
    auto known = groups_.find(key);
    if (known == groups_.end()) known = groups_.emplace(key, totals()).first;
    ++known->second.count;
    known->second.first_due = std::min(known->second.first_due, due);
  }

  [[nodiscard]] std::vector<unstarted_group> groups(time_point now) const {
    std::vector<unstarted_group> all;
    all.reserve(groups_.size());
    for (const auto& [key, each] : groups_) {
      const auto& [state, is_on_strand, name] = key;
      all.push_back({state, is_on_strand, name, each.count, std::max(each.first_due, now) - now});
    }
    return all;
  }

 private:
  struct totals {
    std::int64_t count = 0;
    time_point first_due = time_point::max();
  };

  std::map<std::tuple<unstarted_state, bool, std::string>, totals, std::less<>> groups_;
};

bool is_at_or_on(const job_host* host, const job_host& base) noexcept {
  while (host != nullptr && host != &base) host = host->base();
  return host != nullptr;
}

}  // namespace

unstarted_snapshot snapshot_unstarted(executor_core& thread_owner, executor_core& core) {
  unstarted_snapshot result;
  job_tally tally;
  deferred_error errors;
  for_each_host(core, [&](executor_core& host) {
    const auto count_queued = [&](const job_state& job) {
      if (job.is_claimed()) return;  // It was cancelled.
      const unstarted_state state = job.kept_in == job_state::place::blocked
                                        ? unstarted_state::waiting_for_room
                                        : unstarted_state::queued;
      errors.attempt([&] { tally.add(job, state, host.is_strand()); });
    };
    if (!host.for_each_queued(std::ref(count_queued))) result.is_complete = false;
  });

  const auto count_timed = [&](const timer& entry) {
    if (!entry.starts_job()) return;
    // While it is in the wheel it is outstanding work, so its host and the bases of that live.
    const auto& job = static_cast<const timed_job&>(entry);
    if (job.is_claimed() || !is_at_or_on(job.host(), core)) return;
    const auto state = job.repeats() ? unstarted_state::periodic : unstarted_state::delayed;
    errors.attempt([&] { tally.add(job, state, job.host()->is_strand(), job.deadline); });
  };
  thread_owner.for_each_driver(
      [&](driver& each) { each.timers().for_each(std::ref(count_timed)); });
  errors.rethrow();
  result.groups = tally.groups(thread_owner.now());
  return result;
}

}  // namespace weft::detail
