// The timer wheel against a sorted list. To try other seeds, set RC_PARAMS="seed=N".

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <limits>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "timers/timer_queue.hpp"
#include "timers/timer_wheel.hpp"

namespace weft::testing::timers::wheel_tests {
namespace {

struct plain_timer final : detail::timer {
  void expire(detail::stop_batch& /*stops*/) noexcept override {}
};

detail::timer* pop_due(detail::timer_wheel& wheel, time_point now) {
  int steps = std::numeric_limits<int>::max();
  return wheel.pop_due(now, steps);
}

/// Does each step to both, and fails where they differ.
class wheel_and_list {
 public:
  explicit wheel_and_list(std::chrono::nanoseconds uptime) : now_(uptime) {}

  void add(std::chrono::nanoseconds delay) { add_at(detail::after(now_, delay)); }

  void add_twin(std::uint64_t choice) {
    if (!timers_.empty()) add_at(timers_[choice % timers_.size()].deadline);
  }

  /// Of any timer, pending or not.
  void cancel(std::uint64_t choice) {
    if (timers_.empty()) return;
    plain_timer* const chosen = &timers_[choice % timers_.size()];
    const bool pending =
        std::erase_if(list_, [&](const auto& e) { return e.second == chosen; }) > 0;
    RC_ASSERT(wheel_->remove(*chosen) == pending);
    list_changed();
  }

  void advance(std::chrono::nanoseconds amount) { advance_to(detail::after(now_, amount)); }

  /// To a nanosecond before the first deadline, and onto it.
  void advance_to_next() {
    if (list_.empty() || list_.begin()->first == time_point::max()) return;
    const time_point next = list_.begin()->first;
    advance_to(next - std::chrono::nanoseconds(1));
    advance_to(next);
  }

  /// To the first deadline, but stops after `steps`, perhaps in the middle of a slot.
  void advance_partly(int steps) {
    if (list_.empty() || list_.begin()->first == time_point::max()) return;
    now_ = std::max(now_, list_.begin()->first);
    while (const detail::timer* const due = wheel_->pop_due(now_, steps)) {
      RC_ASSERT(due == list_.begin()->second);
      list_.erase(list_.begin());
    }
    compare_contents();
    list_changed();
  }

  void advance_to(time_point time) {
    now_ = std::max(now_, time);
    while (!list_.empty() && list_.begin()->first <= now_) {
      RC_ASSERT(pop_due(*wheel_, now_) == list_.begin()->second);
      list_.erase(list_.begin());
    }
    RC_ASSERT(pop_due(*wheel_, now_) == nullptr);
    // Otherwise its owner would spin.
    RC_ASSERT(wheel_->earliest() > now_ || now_ == time_point::max());
    list_changed();
  }

  void compare_contents() {
    std::multiset<const detail::timer*> in_wheel;
    std::multiset<const detail::timer*> in_list;
    wheel_->for_each([&](const detail::timer& each) { in_wheel.insert(&each); });
    for (const auto& [deadline, each] : list_) in_list.insert(each);
    RC_ASSERT(in_wheel == in_list);
  }

 private:
  void add_at(time_point deadline) {
    plain_timer& added = timers_.emplace_back();
    added.deadline = std::max(deadline, now_);
    list_.emplace(added.deadline, &added);
    wheel_->insert(added);
    list_changed();
  }

  void list_changed() {
    if (list_.empty()) {
      RC_ASSERT(wheel_->earliest() == time_point::max());
    } else {
      RC_ASSERT(wheel_->earliest() <= list_.begin()->first);
    }
  }

  time_point now_;
  std::deque<plain_timer> timers_;
  std::multimap<time_point, const detail::timer*> list_;  // Equal keys keep their order.
  std::unique_ptr<detail::timer_wheel> wheel_ = std::make_unique<detail::timer_wheel>();
};

/// A span below 2^`bits`, so that every level gets its share. Half are next to a power of two.
std::chrono::nanoseconds span_of(std::uint64_t random, unsigned bits) {
  const std::uint64_t power = std::uint64_t{1} << ((random / 2) % bits);
  const std::uint64_t rest = random >> 8U;
  return std::chrono::nanoseconds(random % 2 == 0 ? power + (rest % 3) - 1
                                                  : power + (rest % power));
}

void take_step(wheel_and_list& both, std::uint64_t random) {
  const std::uint64_t argument = random / 8;
  switch (random % 8) {
    case 0:
      both.add_twin(argument);
      break;
    case 1:
      both.cancel(argument);
      break;
    case 2:
      both.advance(span_of(argument, 54));
      break;
    case 3:
      both.advance_to_next();
      break;
    case 4:
      both.add(span_of(argument, 14));
      break;
    case 5:
      both.advance_partly(static_cast<int>(argument % 4) + 1);
      break;
    default:
      both.add(span_of(argument, 63));
  }
}

TEST(TimerWheel, GivesTimersInTheOrderOfASortedListAndNeverEarlyOrLate) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is no other thread.
  ::setenv("RC_PARAMS", "seed=20 max_success=200 max_size=300", 0);
  EXPECT_TRUE(rc::check([] {
    const auto any_number = rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>());
    wheel_and_list both(span_of(*any_number, 56));
    const auto steps = *rc::gen::container<std::vector<std::uint64_t>>(any_number);
    for (const std::uint64_t step : steps) take_step(both, step);
    both.compare_contents();
    both.advance_to(time_point::max());
  }));
}

TEST(TimerWheel, ADeadlineInThePastIsDueAtOnce) {
  const auto wheel = std::make_unique<detail::timer_wheel>();
  const time_point now{std::chrono::hours(1)};
  for (const time_point deadline : {now, now - std::chrono::minutes(1), time_point::min()}) {
    plain_timer entry;
    entry.deadline = deadline;
    wheel->insert(entry);
    EXPECT_EQ(pop_due(*wheel, now), &entry);
  }
}

TEST(TimerWheel, AFullSlotMovesDownInStepsAndEqualsKeepTheirOrderMeanwhile) {
  const auto wheel = std::make_unique<detail::timer_wheel>();
  const time_point due{std::chrono::hours(1)};
  std::deque<plain_timer> timers(100);
  for (plain_timer& each : timers) {
    each.deadline = due;
    wheel->insert(each);
  }
  int steps = 10;
  EXPECT_EQ(wheel->pop_due(due, steps), nullptr);
  EXPECT_EQ(steps, 0);
  EXPECT_EQ(wheel->earliest(), due);

  timers.emplace_back().deadline = due;
  wheel->insert(timers.back());
  const std::set<std::size_t> removed{0, 50, 89, 90, 99};  // Some have moved, and some have not.
  for (const std::size_t i : removed) EXPECT_TRUE(wheel->remove(timers[i]));
  for (std::size_t i = 0; i < timers.size(); ++i) {
    if (removed.contains(i)) continue;
    EXPECT_EQ(pop_due(*wheel, due), &timers[i]) << i;
  }
  EXPECT_EQ(wheel->earliest(), time_point::max());
}

TEST(TimerQueue, OneHoldOfTheLockExpiresABoundedNumber) {
  struct idle_owner final : detail::timer_owner {
    void on_earlier_deadline() noexcept override {}
  } owner;
  // `earliest` changes only at the end of a hold, and so tells the holds apart.
  struct counting_timer final : detail::timer {
    void expire(detail::stop_batch& /*stops*/) noexcept override {
      ++(*by_hold)[queue->earliest()];
    }
    const detail::timer_queue* queue = nullptr;
    std::map<time_point, int>* by_hold = nullptr;
  };
  const auto queue = std::make_unique<detail::timer_queue>(owner);
  std::map<time_point, int> by_hold;
  std::deque<counting_timer> timers(1000);
  time_point last{std::chrono::hours(1)};
  for (counting_timer& each : timers) {
    each.queue = queue.get();
    each.by_hold = &by_hold;
    each.deadline = last += std::chrono::nanoseconds(1);
    queue->arm(each);
  }
  queue->expire(last);
  EXPECT_EQ(queue->size(), 0);
  for (const auto& [hold, expired] : by_hold) {
    EXPECT_LE(expired, detail::timer_queue::steps_per_hold);
  }
}

}  // namespace
}  // namespace weft::testing::timers::wheel_tests
