// Each kind of arm that needs no I/O, as the winner and as a loser of a select.

#include <array>
#include <memory>
#include <optional>
#include <stop_token>
#include <variant>

#include "fixtures.hpp"

namespace weft::testing::select_arms_tests {
namespace {

/// One object for each kind of arm. None of them is ready.
struct subjects {
  explicit subjects(test_executor& loop) : loop(loop) { EXPECT_TRUE(full.try_send(1)); }

  test_executor& loop;
  channel<int> rival{1};

  channel<int> empty{1};
  channel<int> full{1};
  time_point due = loop.now() + 1s;
  interval ticks{1s};
  event flag;
  latch count{1};
  mutex lock;
  mutex::guard held = lock.try_lock();
  semaphore permits{0};
  promise<> promised;
  future<> pending = promised.get_future();
  std::stop_source stop;
};

/// "won" or "lost". The rival goes first, and `arm` must give `expected` if it wins.
template <class Arm, class Value = std::monostate>
task<std::string> contest(subjects& all, Arm arm, Value expected = {}) {
  const auto chosen = co_await select_biased(all.rival.receive(), arm);
  if (chosen.index() == 0) co_return "lost";
  EXPECT_TRUE(static_cast<Value>(std::get<1>(chosen)) == expected);
  co_return "won";
}

struct arm_kind {
  const char* name;
  task<std::string> (*enter)(subjects&);
  /// Enough for one win.
  void (*make_ready)(subjects&);
};

void pass_a_second(subjects& all) { all.loop.jump(1s); }

constexpr std::array<arm_kind, 11> kinds{{
    {"receive", [](subjects& all) { return contest(all, all.empty.receive(), std::optional(7)); },
     [](subjects& all) { EXPECT_TRUE(all.empty.try_send(7)); }},
    {"send", [](subjects& all) { return contest(all, all.full.send(2)); },
     [](subjects& all) { EXPECT_EQ(all.full.try_receive(), 1); }},
    {"sleep_for", [](subjects& all) { return contest(all, sleep_for(all.due - all.loop.now())); },
     &pass_a_second},
    {"sleep_until", [](subjects& all) { return contest(all, sleep_until(all.due)); },
     &pass_a_second},
    {"tick", [](subjects& all) { return contest(all, all.ticks.tick(), all.due); }, &pass_a_second},
    {"event", [](subjects& all) { return contest(all, all.flag.wait()); },
     [](subjects& all) { all.flag.set(); }},
    {"latch", [](subjects& all) { return contest(all, all.count.wait()); },
     [](subjects& all) { all.count.count_down(); }},
    {"mutex", [](subjects& all) { return contest(all, all.lock.lock(), true); },
     [](subjects& all) { all.held.unlock(); }},
    {"semaphore", [](subjects& all) { return contest(all, all.permits.acquire(), true); },
     [](subjects& all) { all.permits.add_permits(1); }},
    {"future", [](subjects& all) { return contest(all, all.pending.ready()); },
     [](subjects& all) { all.promised.set_value(); }},
    {"stop token", [](subjects& all) { return contest(all, all.stop.get_token()); },
     [](subjects& all) { all.stop.request_stop(); }},
}};

class SelectArm : public virtual_time {
 protected:
  void for_each_kind(const std::function<void()>& scenario) {
    for (const arm_kind& each : kinds) {
      SCOPED_TRACE(each.name);
      kind = &each;
      // Made in a task, so that the interval starts now.
      all = loop.block_on(loop.submit([&] { return std::make_unique<subjects>(loop); }));
      scenario();
      EXPECT_EQ(loop.stats().pending_timer_count, 0);
    }
  }

  void begin() { running_ = loop.spawn(kind->enter(*all)); }
  void begin_waiting() {
    begin();
    EXPECT_EQ(outcome(), "waits");
  }
  void cancel() { running_.cancel(); }
  void ready_the_arm() { kind->make_ready(*all); }
  void ready_the_rival() { EXPECT_TRUE(all->rival.try_send(0)); }

  /// How the select stands once all has run that can, with the clock still.
  std::string outcome() {
    loop.run_until_idle();
    if (!running_.is_ready()) return "waits";
    try {
      return running_.get();
    } catch (const cancelled_error&) {
      return "cancelled";
    }
  }

  /// What made the arm ready is still there.
  void expect_no_effect() {
    begin();
    EXPECT_EQ(outcome(), "won");
  }

  const arm_kind* kind = nullptr;
  std::unique_ptr<subjects> all;

 private:
  future<std::string> running_;
};

TEST_F(SelectArm, WinsAtOnceIfItIsReady) {
  for_each_kind([&] {
    ready_the_arm();
    begin();
    EXPECT_EQ(outcome(), "won");
  });
}

TEST_F(SelectArm, WinsAfterWaitingAndLeavesTheRivalsMessage) {
  for_each_kind([&] {
    begin_waiting();
    ready_the_arm();
    ready_the_rival();
    EXPECT_EQ(outcome(), "won");
    EXPECT_EQ(all->rival.size(), 1);
  });
}

TEST_F(SelectArm, HasNoEffectIfItIsReadyAndLoses) {
  for_each_kind([&] {
    ready_the_arm();
    ready_the_rival();
    begin();
    EXPECT_EQ(outcome(), "lost");
    expect_no_effect();
  });
}

TEST_F(SelectArm, HasNoEffectIfItGetsReadyJustAfterTheWinner) {
  for_each_kind([&] {
    begin_waiting();
    ready_the_rival();
    ready_the_arm();
    EXPECT_EQ(outcome(), "lost");
    expect_no_effect();
  });
}

TEST_F(SelectArm, HasNoEffectIfTheSelectIsCancelled) {
  for_each_kind([&] {
    begin_waiting();
    cancel();
    ready_the_arm();
    EXPECT_EQ(outcome(), "cancelled");
    expect_no_effect();
  });
}

TEST_F(SelectArm, MayBeDestroyedByWhoeverHasJustMadeAnotherWin) {
  for_each_kind([&] {
    begin_waiting();
    ready_the_rival();
    all.reset();
    EXPECT_EQ(outcome(), "lost");
  });
}

}  // namespace
}  // namespace weft::testing::select_arms_tests
