// The timer wheel against a sorted list. To try other seeds, set RC_PARAMS="seed=N".

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "timers/timer_wheel.hpp"

namespace weft::testing::timers::wheel_tests {
namespace {

struct plain_timer final : detail::timer {
  void expire(detail::stop_batch& /*stops*/) noexcept override {}
};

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

  void advance_to(time_point time) {
    now_ = std::max(now_, time);
    while (!list_.empty() && list_.begin()->first <= now_) {
      RC_ASSERT(wheel_->pop_due(now_) == list_.begin()->second);
      list_.erase(list_.begin());
    }
    RC_ASSERT(wheel_->pop_due(now_) == nullptr);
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
    EXPECT_EQ(wheel->pop_due(now), &entry);
  }
}

}  // namespace
}  // namespace weft::testing::timers::wheel_tests
