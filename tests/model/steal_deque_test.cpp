#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <vector>

#include <weft/coro/detail/steal_deque.hpp>

#include "model/atomics.hpp"

namespace weft::model::steal_deque_tests {
namespace {

/// An owner pushes and pops at random while two thieves steal. The ring starts with two slots, so
/// it wraps and grows.
template <std::int64_t Margin>
class owner_and_thieves final : public scenario {
 public:
  void run_thread(int index) override {
    if (index == 0) {
      own();
      return;
    }
    for (int tries = 0; tries < 3; ++tries) {
      fall_behind(choose(1 << choose(7)));
      if (item* const stolen = deque_.steal()) take(*stolen);
    }
  }

  void check_outcome() override {
    for (std::size_t i = 0; i < pushed_; ++i) {
      require(items_[i].read() == taken, "no item is lost");
    }
  }

 private:
  using item = plain;
  static constexpr int offered = 1, taken = 2;

  void own() {
    while (pushed_ + 3 <= items_.size()) {
      push(1 + choose(3));
      for (int pops = choose(4); pops > 0 && !maybe_left_.empty(); --pops) pop();
      if (choose(4) == 0) deque_.fence_all();
      if (choose(2) == 0) deque_.fence_oldest();
    }
    while (!maybe_left_.empty()) pop();
  }

  void push(int count) {
    if (!deque_.has_room(count)) deque_.reserve(count);
    for (int i = 0; i < count; ++i) maybe_left_.emplace_back(&items_[pushed_++])->write(offered);
    auto newest = maybe_left_.rbegin();
    deque_.push(count, [&] { return *newest++; });
  }

  /// In the manner of `fork_two` or of `fork_many`.
  void pop() {
    item* const newest = maybe_left_.back();
    const auto take_back = [&] { return deque_.take_back() ? newest : nullptr; };
    item* const popped = choose(2) == 0 ? deque_.pop() : take_back();
    if (popped == nullptr) {
      maybe_left_.clear();
      return;
    }
    require(popped == newest, "the owner gets the newest item");
    maybe_left_.pop_back();
    take(*popped);
  }

  static void take(item& chosen) {
    require(chosen.read() == offered, "an item is taken once");
    chosen.write(taken);
  }

  detail::steal_deque<item, atomics> deque_{2, Margin};
  std::array<item, 6> items_;
  // The owner's.
  std::size_t pushed_ = 0;
  std::vector<item*> maybe_left_;
};

constexpr int executions = 20'000;
constexpr search below_boundary = search_of<owner_and_thieves<100>>(executions);
constexpr search across_boundary = search_of<owner_and_thieves<2>>(executions);
constexpr search past_boundary = search_of<owner_and_thieves<0>>(executions);

TEST(StealDequeModel, GivesEachItemOnceBelowTheBoundary) { EXPECT_TRUE(holds(below_boundary)); }

TEST(StealDequeModel, GivesEachItemOnceAcrossTheBoundary) { EXPECT_TRUE(holds(across_boundary)); }

TEST(StealDequeModel, GivesEachItemOncePastTheBoundary) { EXPECT_TRUE(holds(past_boundary)); }

TEST(StealDequeModel, FailsWithoutAnOrderingOfChaseLev) {
  EXPECT_TRUE(catches_each(below_boundary, {
                                               weaken("move_bottom", store, seq_cst, release),
                                               weaken("take_back", load, seq_cst, acquire),
                                               weaken("settled_bottom", load, seq_cst, acquire),
                                               weaken("steal", update, seq_cst, acq_rel),
                                               split("steal", seq_cst),
                                               split("contend_for_last", seq_cst),
                                               skip("contend_for_last", update),
                                               skip("contend_for_last", store, release),
                                           }));
}

TEST(StealDequeModel, FailsWithoutAStepOfGrowth) {
  EXPECT_TRUE(catches_each(below_boundary, {
                                               weaken("install", store, release, relaxed),
                                               weaken("steal", load, acquire, relaxed),
                                               skip("reserve", store, relaxed),
                                           }));
}

TEST(StealDequeModel, FailsWithoutAnOrderingOfTheBoundary) {
  EXPECT_TRUE(catches_each(across_boundary, {
                                                skip("try_settle", fence),
                                                weaken("move_bottom", store, seq_cst, release),
                                                weaken("move_boundary", update, seq_cst, relaxed),
                                            }));
  EXPECT_TRUE(catches_each(past_boundary, {weaken("move_bottom", store, release, relaxed)}));
}

}  // namespace
}  // namespace weft::model::steal_deque_tests
