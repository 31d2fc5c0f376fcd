#include "sockets/happy_eyeballs.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <optional>
#include <utility>
#include <variant>

#include <weft/coro/channel.hpp>
#include <weft/coro/scope.hpp>
#include <weft/coro/select.hpp>
#include <weft/coro/sleep.hpp>

#include "sockets/socket.hpp"

namespace weft::detail {
namespace {

/// So that a name with hundreds of dead addresses cannot use up the descriptors.
constexpr int most_attempts_in_flight = 8;

/// The families take turns, from that of the first address on. Each keeps its order.
std::deque<io::endpoint> interleave_families(std::span<const io::endpoint> candidates) {
  std::vector<io::endpoint> preferred;
  std::vector<io::endpoint> others;
  for (const io::endpoint& each : candidates) {
    (each.is_v6() == candidates.front().is_v6() ? preferred : others).push_back(each);
  }
  std::deque<io::endpoint> order;
  for (std::size_t i = 0; order.size() < candidates.size(); ++i) {
    if (i < preferred.size()) order.push_back(preferred[i]);
    if (i < others.size()) order.push_back(others[i]);
  }
  return order;
}

/// The attempts may run on any threads. They write only `winner_`, `is_won_` and `failed_`.
class connection_race {
 public:
  connection_race(std::span<const io::endpoint> candidates, io::tcp_connect_options options,
                  std::vector<failed_attempt>& failures)
      : options_(options), untried_(interleave_families(candidates)), failures_(failures) {}

  /// Ends when all have failed. One that succeeds cancels it.
  task<> start_attempts(scope& attempts) {
    while (in_flight_ > 0 || !untried_.empty()) {
      const bool may_start = !untried_.empty() && in_flight_ < most_attempts_in_flight;
      auto next = select_biased(failed_.receive(), only_if(may_start, sleep_until(next_start_)));
      auto ended = co_await try_await(next);
      const auto chosen = co_await propagate(ended);
      if (chosen.index() == 0) {
        record(*std::get<0>(chosen));
      } else {
        start_next(attempts);
      }
    }
  }

  /// Once the attempts have ended.
  shared_descriptor take_winner() noexcept { return std::move(winner_); }

 private:
  void start_next(scope& attempts) {
    attempts.spawn(attempt(untried_.front(), attempts));
    ++in_flight_;
    newest_ = untried_.front();
    untried_.pop_front();
    newest_start_ = now();
    next_start_ = after(newest_start_, options_.attempt_delay.get());
  }

  task<> attempt(io::endpoint remote, scope& attempts) {
    shared_descriptor connected;
    task<int> connecting =
        connect_socket(socket_address(remote), remote, connected, options_.local);
    status_or<int> ended = co_await try_await(connecting);
    const int result = co_await propagate(ended);
    if (result != 0) {
      // There is a place for each attempt in flight.
      static_cast<void>(failed_.try_send(failed_attempt{remote, result}));
    } else if (!is_won_.exchange(true, std::memory_order_relaxed)) {
      winner_ = std::move(connected);
      attempts.cancel();
    }
  }

  void record(const failed_attempt& failure) {
    --in_flight_;
    if (is_shortage(code_of(failure.result))) {
      if (in_flight_ > 0) {  // They may hold what it lacks, so it gets the next turn again.
        untried_.push_front(failure.remote);
        newest_.reset();
        return;
      }
      untried_.clear();  // The next error would hide this one.
    }
    failures_.push_back(failure);
    if (failure.remote == newest_) newest_.reset();
    next_start_ = newest_.has_value() ? after(newest_start_, least_attempt_delay) : time_point();
  }

  const io::tcp_connect_options options_;
  std::deque<io::endpoint> untried_;
  std::vector<failed_attempt>& failures_;
  int in_flight_ = 0;
  std::optional<io::endpoint> newest_;  // The attempt that started last, while it is in flight.
  time_point newest_start_;
  time_point next_start_;

  channel<failed_attempt> failed_{most_attempts_in_flight};
  std::atomic<bool> is_won_{false};  // Relaxed: the scope's join publishes `winner_`.
  shared_descriptor winner_;
};

}  // namespace

task<shared_descriptor> race_connections(std::span<const io::endpoint> candidates,
                                         io::tcp_connect_options options,
                                         std::vector<failed_attempt>& failures) {
  connection_race race(candidates, options, failures);
  const auto body = [&race](scope& attempts) { return race.start_attempts(attempts); };
  status ended = co_await try_await(with_scope(body));
  shared_descriptor winner = race.take_winner();
  if (winner == nullptr) {
    co_await propagate(ended);
  } else if (!ended.ok()) {
    drop_failure(std::move(ended));
  }
  co_return winner;
}

}  // namespace weft::detail
