#include "replay.hpp"

#include <chrono>
#include <cstdint>
#include <exception>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include <weft/thread_pool.hpp>

#include "differences.hpp"
#include "scripted_job.hpp"
#include "support/thread_watch.hpp"

namespace weft::testing::jdk {
namespace {

using phase = scripted_job::phase;

queue_spec queue_named(const std::string& kind, int capacity) {
  if (kind == "array") return queue::array(capacity);
  if (kind == "linked") return queue::linked(capacity);
  if (kind == "unbounded") return queue::linked();
  return kind == "synchronous" ? queue::synchronous() : queue::priority();
}

rejection policy_named(const std::string& policy) {
  if (policy == "abort") return rejection::abort;
  if (policy == "caller_runs") return rejection::caller_runs;
  return policy == "discard" ? rejection::discard : rejection::discard_oldest;
}

/// Does the steps of one scenario, and tells what happened in the words of the file.
class player {
 public:
  explicit player(const line& config)
      : policy_(policy_named(config.words[5])),
        pool_({.core_threads = config.number_at(1),
               .max_threads = config.number_at(2),
               .keep_alive = std::chrono::hours(1),
               .queue = queue_named(config.words[3], config.number_at(4)),
               .on_reject = policy_,
               .on_error = [](const std::exception_ptr& /*scripted*/) {}}) {}

  std::string perform(const line& action) {
    const std::string& verb = action.words.front();
    if (verb == "execute" || verb == "submit") {
      return add(action.number_at(1), action.number_at(2), verb == "submit");
    }
    if (verb == "cancel") return differences_.cancel(job_in(action), action.words[2] == "1");
    if (verb == "set_core") return reconfigure({.core_threads = action.number_at(1)});
    if (verb == "set_max") return reconfigure({.max_threads = action.number_at(1)});
    if (verb == "prestart") return std::to_string(pool_.prestart(1));
    if (verb == "prestart_all") return std::to_string(pool_.prestart());
    if (verb == "shutdown_now") return shutdown_now();
    if (verb == "release") job_in(action).release(action.words[2] == "throw");
    if (verb == "shutdown") pool_.shutdown();
    return "ok";
  }

  [[nodiscard]] std::string state() const {
    const executor_stats stats = pool_.stats();
    std::string text = "state";
    for (const std::int64_t each :
         {stats.queued_count, stats.pool_size, stats.largest_pool_size, stats.active_count,
          stats.task_count, stats.completed_task_count, std::int64_t{pool_.is_shutdown()},
          std::int64_t{pool_.is_terminated()}}) {
      text += " " + std::to_string(each);
    }
    text += " running";
    for (const int id : ids_in(phase::running)) text += " " + std::to_string(id);
    return text;
  }

  std::string futures() {
    std::string text = "futures";
    for (auto& [id, job] : jobs_) {
      if (const auto status = differences_.future_status(job)) {
        text += " " + std::to_string(id) + " " + *status;
      }
    }
    return text;
  }

 private:
  std::string add(int id, int priority, bool with_future) {
    const auto [entry, is_new] = jobs_.try_emplace(id, id);
    if (!is_new) throw std::invalid_argument("job " + std::to_string(id) + " exists already");
    std::string outcome = admit(id, priority, with_future);
    if (!pool_.is_shutdown()) return outcome;
    return differences_.add_after_shutdown(entry->second, with_future, policy_ == rejection::abort,
                                           outcome);
  }

  std::string admit(int id, int priority, bool with_future) {
    scripted_job& job = jobs_.at(id);
    const std::vector<int> waiting = ids_in(phase::waiting);
    const std::string name = std::to_string(id);
    const job_options options{.priority = priority, .name = name};
    try {
      if (with_future) {
        job.result = pool_.submit(scripted_job::body(job), options);
      } else {
        pool_.execute(scripted_job::body(job), options);
      }
    } catch (const rejected_error&) {
      return "rejected";
    }
    if (job.is(phase::ran_on_submitter)) return "caller_ran";
    if (job.is(phase::dropped)) return "discarded";
    for (const int other : waiting) {
      if (jobs_.at(other).is(phase::dropped)) return "displaced " + std::to_string(other);
    }
    return "accepted";
  }

  std::string reconfigure(const thread_pool_changes& changes) {
    try {
      pool_.reconfigure(changes);
      return "ok";
    } catch (const std::invalid_argument&) {
      return "invalid";
    }
  }

  std::string shutdown_now() {
    std::string text = "returned";
    for (const job& each : pool_.shutdown_now()) {
      const std::string id(each.name());
      jobs_.at(std::stoi(id)).returned_by_shutdown_now = true;
      text += " " + id;
    }
    return text;
  }

  scripted_job& job_in(const line& action) {
    const auto found = jobs_.find(action.number_at(1));
    if (found == jobs_.end()) throw std::invalid_argument("there is no job " + action.words[1]);
    return found->second;
  }

  [[nodiscard]] std::vector<int> ids_in(phase wanted) const {
    std::vector<int> ids;
    for (const auto& [id, job] : jobs_) {
      if (job.is(wanted)) ids.push_back(id);
    }
    return ids;
  }

  std::map<int, scripted_job> jobs_;
  differences differences_;
  rejection policy_;
  thread_pool pool_;  // Last, so that its destructor ends the jobs while they exist.
};

/// The state once it matches, or once the pool has come to rest. A match is enough: a thread that
/// `stats()` counts as idle can take a hand-off already, and one that is leaving is not counted.
std::string settled_state(const player& game, const std::string& expected,
                          const thread_watch& threads) {
  while (game.state() != expected) {
    if (threads.all_blocked().has_value()) return game.state();
    std::this_thread::yield();
  }
  return expected;
}

/// Gives `act()`, and blames `source` if that finds a bad argument.
template <class Act>
auto blaming(const line& source, Act act) {
  try {
    return act();
  } catch (const std::invalid_argument& error) {
    throw scenario_error(source.place, error.what());
  }
}

void compare(const line& recorded, const std::string& actual) {
  if (actual == recorded.text()) return;
  throw scenario_error(recorded.place,
                       "the JDK gave '" + recorded.text() + "', but weft gave '" + actual + "'");
}

}  // namespace

void replay(const scenario& script) {
  const thread_watch threads;
  player game = blaming(script.config, [&] { return player(script.config); });
  for (const step& each : script.steps) {
    compare(each.outcome, blaming(each.action, [&] { return game.perform(each.action); }));
    compare(each.state, settled_state(game, each.state.text(), threads));
  }
  compare(script.futures, game.futures());
}

}  // namespace weft::testing::jdk
