#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>

#include "model/waits.hpp"

namespace weft::model::select_tests {
namespace {

constexpr int receives = channel_wait::receives;

bool is_message(int result) { return result > 0; }

/// A task that saw a message has one arm that passed it. No other arm has passed any.
void require_no_unseen_effect(const task& awaiter, std::initializer_list<const wait*> arms) {
  int effects = 0;
  for (const wait* const arm : arms) {
    if (!is_message(arm->result())) continue;
    ++effects;
    require(arm->result() == awaiter.result(), "a task resumes with what its arm did");
  }
  require(effects == (is_message(awaiter.result()) ? 1 : 0), "only the winner takes effect");
}

/// A task that selects over two channels.
struct channel_select {
  channel_select(channel& x, int for_x, channel& y, int for_y) : on_x(x, for_x), on_y(y, for_y) {}

  channel_wait on_x;
  channel_wait on_y;
  select_wait select{{&on_x, &on_y}};
  task awaiter;
};

/// Two selects are on opposite ends of the channels x and y: one sends on both, or they are crossed
/// and each sends on one. A third thread cancels the first, or sends or receives on x.
class opposite_selects final : public scenario {
 public:
  void run_thread(int index) override {
    fall_behind(choose(3) * 12);
    if (index == 0) {
      first_.awaiter.await(first_.select);
    } else if (index == 1) {
      second_.awaiter.await(second_.select);
    } else if (cancels_) {
      first_.awaiter.request_stop();
    } else {
      third_.await(third_on_x_);
    }
  }

  void check_outcome() override {
    require_no_unseen_effect(first_.awaiter, {&first_.on_x, &first_.on_y});
    require_no_unseen_effect(second_.awaiter, {&second_.on_x, &second_.on_y});
    require_no_unseen_effect(third_, {&third_on_x_});

    std::array results{first_.awaiter.result(), second_.awaiter.result(), third_.result()};
    std::ranges::sort(results);
    if (results == std::array{was_cancelled, no_result, no_result}) return;
    require(is_message(results[2]), "tasks that could meet do not wait for ever");
    require(results[0] == no_result && results[1] == results[2], "one message passes, once");
  }

 private:
  bool crossed_ = choose(2) == 0;
  bool cancels_ = choose(2) == 0;
  channel x_;
  channel y_;
  channel_select first_{x_, 1, y_, crossed_ ? receives : 2};
  channel_select second_{x_, receives, y_, crossed_ ? 3 : receives};
  channel_wait third_on_x_{x_, choose(2) == 0 ? receives : 4};
  task third_;
};

/// A sleep, with the part of `timer_queue` that holds it. It is chosen only when it ends.
class sleep_wait final : public wait {
 public:
  void expire() {
    stop_batch stops;
    const detail::lock_guard lock(timers_);
    if (!std::exchange(armed_, false)) return;
    set_result(has_elapsed);
    complete(stops);
  }

 private:
  bool start() override {
    const detail::lock_guard lock(timers_);
    armed_ = true;
    return true;
  }

  void abort(stop_batch& /*stops*/) override {
    if (disarm()) complete_cancelled();
  }

  bool disarm() {
    const detail::lock_guard lock(timers_);
    return std::exchange(armed_, false);
  }

  mutex timers_;
  bool armed_ = false;
};

/// An `io_operation` that reads a socket, with the part of a reactor that holds it. When aborted it
/// completes like any other, with a result that says so.
class socket_read final : public wait {
 public:
  /// The socket was reported ready. Without `has_data`, the read fails with EAGAIN.
  void serve(bool has_data) {
    {
      const detail::lock_guard lock(reactor_);
      if (!listed_ || !perform_when_ready(has_data)) return;
      listed_ = false;
    }
    complete();
  }

 private:
  static constexpr int data = 2;

  bool start() override {
    const detail::lock_guard lock(reactor_);
    listed_ = true;
    return true;
  }

  void abort(stop_batch& /*stops*/) override {
    {
      const detail::lock_guard lock(reactor_);
      if (!std::exchange(listed_, false)) return;
      set_result(was_cancelled);
    }
    complete();
  }

  /// False if it must go on waiting.
  bool perform_when_ready(bool has_data) {
    int outcome = was_cancelled;  // It stays so if another arm has won.
    const auto perform = [&] { outcome = has_data ? data : no_result; };
    if (!keeps_step("read only under the choice")) perform();
    selection()->choose_if(*this, [&] {
      perform();
      return has_data || !keeps_step("leave the choice open");
    });
    if (outcome != no_result) set_result(outcome);
    return outcome != no_result;
  }

  mutex reactor_;
  bool listed_ = false;
};

/// A task selects over a channel, a sleep and a socket. Of a send, the deadline, a report that the
/// socket is ready and a stop, two or three happen, each on a thread of its own.
class select_of_three_kinds final : public scenario {
 public:
  select_of_three_kinds() { shuffle(events_); }

  void run_thread(int index) override {
    if (index == 0) {
      selector_.await(select_);
    } else {
      fall_behind(choose(4) * 10);
    }
    switch (events_[static_cast<std::size_t>(index)]) {
      case event::send:
        must_end_ = true;
        sender_.await(send_);
        break;
      case event::deadline:
        sleep_.expire();
        break;
      case event::readiness:
        read_.serve(choose(2) == 0);
        break;
      case event::stop:
        must_end_ = true;
        selector_.request_stop();
        break;
      case event::none:
        break;
    }
  }

  void check_outcome() override {
    require_no_unseen_effect(selector_, {&receive_, &read_});
    require(sender_.result() == receive_.result(), "a message is sent if it is received");
    const bool has_cause = must_end_ || sleep_.result() != no_result || read_.result() != no_result;
    require((selector_.result() != no_result) == has_cause, "a select ends if it has cause to");
  }

 private:
  enum class event : std::uint8_t { send, deadline, readiness, stop, none };

  std::array<event, 5> events_{event::send, event::deadline, event::readiness, event::stop,
                               event::none};
  bool must_end_ = false;  // Unlike the others, a send or a stop cannot come too early to count.
  channel channel_;
  channel_wait send_{channel_, 1};
  channel_wait receive_{channel_, receives};
  sleep_wait sleep_;
  socket_read read_;
  select_wait select_{{&receive_, &sleep_, &read_}};
  task selector_;
  task sender_;
};

constexpr search opposite_ends = search_of<opposite_selects>(40'000);
constexpr search three_kinds = search_of<select_of_three_kinds>(40'000);

TEST(SelectModel, OppositeEndsPassOneMessage) { EXPECT_TRUE(holds(opposite_ends)); }

TEST(SelectModel, OneOfAChannelASleepAndASocketTakesEffect) { EXPECT_TRUE(holds(three_kinds)); }

TEST(SelectModel, FailsWithoutAnOrdering) {
  EXPECT_TRUE(catches_each(three_kinds, {
                                            weaken("arrive", update, acq_rel, acquire),
                                            weaken("arrive", update, acq_rel, release),
                                            split("arrive", acq_rel),
                                        }));
}

TEST(SelectModel, FailsWithoutAStep) {
  EXPECT_TRUE(catches_each(opposite_ends, {
                                              skip("lock the choice", step),
                                              skip("choose with a claim", step),
                                              skip("lock all queues together", step),
                                              skip("lock in the order of addresses", step),
                                              skip("abort the losers", step),
                                              skip("wait for the losers", step),
                                              split("set_unless", acq_rel),
                                          }));
  EXPECT_TRUE(catches_each(three_kinds, {
                                            skip("lock the choice", step),
                                            skip("choose at the end", step),
                                            skip("read only under the choice", step),
                                            skip("leave the choice open", step),
                                            skip("abort the losers", step),
                                        }));
}

}  // namespace
}  // namespace weft::model::select_tests
