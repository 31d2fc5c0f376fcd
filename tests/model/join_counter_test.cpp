#include <gtest/gtest.h>

#include <array>

#include <weft/coro/detail/join_counter.hpp>

#include "model/atomics.hpp"

namespace weft::model::join_counter_tests {
namespace {

/// A parent suspends while its two children end on other threads, as in `task_join::suspend` and
/// `join::child_ended`.
class joining : public scenario {
 public:
  void check_outcome() final { require(resumptions_.read() == 1, "the parent goes on once"); }

 protected:
  void suspend(int children) {
    context_.write(1);
    if (!counter.suspend(children)) resume_parent();
  }

  void end_child(int index) {
    results_[static_cast<std::size_t>(index)].write(1);
    if (counter.arrive()) resume_parent();
  }

  /// As the task dump does, from a child that has not ended.
  void look_at_parent() const {
    if (counter.is_suspended())
      require(context_.read() == 1, "a suspended parent has saved its context");
  }

  detail::join_counter<atomics> counter;

 private:
  void resume_parent() {
    require(context_.read() == 1, "the parent has suspended");
    context_.write(0);
    for (const plain& result : results_) require(result.read() == 1, "every child has ended");
    resumptions_.write(resumptions_.read() + 1);
  }

  plain context_;
  std::array<plain, 2> results_;
  plain resumptions_;
};

class fork final : public joining {
 public:
  void run_thread(int index) override {
    if (index == 2) {
      suspend(2);
      return;
    }
    if (index == 0) look_at_parent();
    end_child(index);
  }
};

/// The body of a scope has spawned one child, which spawns the other.
class scope final : public joining {
 public:
  scope() {
    counter.add();  // The body's own count.
    counter.add();
  }

  void run_thread(int index) override {
    if (index == 2) {
      suspend(-1);
    } else if (index == 0) {
      counter.add();
      spawned_.store(true, release);
      spawned_.futex_wake_all();
      end_child(index);
    } else {
      do {
        spawned_.futex_wait(0);
      } while (!spawned_.load(acquire));
      end_child(index);
    }
  }

 private:
  atomic<bool> spawned_;
};

constexpr search forks = search_of<fork>(search::exhaustive);
constexpr search scopes = search_of<scope>(20'000);

TEST(JoinModel, ResumesTheParentOfAForkOnceWithEveryResult) { EXPECT_TRUE(holds(forks)); }

TEST(JoinModel, ResumesTheBodyOfAScopeOnceWithEveryResult) { EXPECT_TRUE(holds(scopes)); }

TEST(JoinModel, FailsWithoutAnOrderingOrAStep) {
  EXPECT_TRUE(catches_each(forks, {
                                      weaken("arrive", update, acq_rel, acquire),
                                      weaken("arrive", update, acq_rel, release),
                                      weaken("suspend", update, acq_rel, acquire),
                                      weaken("suspend", update, acq_rel, release),
                                      weaken("is_suspended", load, acquire, relaxed),
                                      split("arrive", acq_rel),
                                      split("suspend", acq_rel),
                                  }));
  EXPECT_TRUE(catches_each(scopes, {skip("add", update, relaxed), split("add", relaxed)}));
}

}  // namespace
}  // namespace weft::model::join_counter_tests
