#include <gtest/gtest.h>

#include <weft/coro/detail/futex_mutex.hpp>
#include <weft/coro/detail/wait_state.hpp>

#include "model/atomics.hpp"

namespace weft::model::wait_state_tests {
namespace {

/// A task starts a wait while one thread cancels it and another signals it, as in `detail::wait`.
class cancelled_wait : public scenario {
 public:
  void run_thread(int index) final {
    if (index == 0) suspend();
    if (index == 1) cancel();
    if (index == 2) signal();
  }

  void check_outcome() override { require(resumptions_.read() == 1, "the task resumes once"); }

 protected:
  static constexpr int succeeded = 1, cancelled = 2;

  /// False if the wait is over already.
  virtual bool start() = 0;
  virtual void abort() = 0;
  virtual void signal() = 0;

  void complete(int how) {
    outcome.write(how);
    if (state.complete()) resume();
  }

  detail::wait_state<atomics> state;
  plain outcome;

 private:
  static constexpr int started = 1, aborted = 2, destroyed = 3;

  void suspend() {
    const bool waits = start();
    stage_.write(started);  // The starter may use the wait until it lets go.
    if (!waits || release_hold()) resume();
  }

  void cancel() {
    reason_.write(1);
    if (state.request_stop() && keeps_step("release after a stop") && release_hold()) resume();
  }

  bool release_hold() {
    return state.release([this] {
      if (!keeps_step("abort")) return;
      require(stage_.read() == started, "abort comes after start, and at most once");
      require(reason_.read() == 1, "whoever aborts sees what came before the stop");
      abort();
      stage_.write(aborted);
    });
  }

  void resume() {
    require(outcome.read() != 0, "the task sees how its wait ended");
    stage_.write(destroyed);
    resumptions_.write(resumptions_.read() + 1);
  }

  plain stage_;
  plain reason_;
  plain resumptions_;
};

/// A wait for a permit that may never come, as in `queued_wait`.
class wait_for_permit final : public cancelled_wait {
 public:
  void check_outcome() override {
    cancelled_wait::check_outcome();
    const int received = outcome.read() == succeeded ? 1 : 0;
    require(received + permits_.read() == given_, "no permit goes to a task that throws");
  }

 private:
  bool start() override {
    const detail::lock_guard guard(queue_);
    if (permits_.read() == 0) {
      listed_.write(1);
      return true;
    }
    permits_.write(0);
    outcome.write(succeeded);
    return false;
  }

  void abort() override {
    {
      const detail::lock_guard guard(queue_);
      require(listed_.read() == 1, "a wait that was claimed is not aborted");
      listed_.write(0);
    }
    complete(cancelled);
  }

  void signal() override {
    if (given_ == 0) return;
    {
      const detail::lock_guard guard(queue_);
      if (listed_.read() == 0 || !state.try_claim()) {
        permits_.write(1);
        return;
      }
      listed_.write(0);
    }
    complete(succeeded);
  }

  int given_ = choose(2);
  mutex queue_;
  plain permits_;
  plain listed_;
};

/// A wait that only its signaller ends, without a claim, as for a job or an I/O operation.
class wait_for_work final : public cancelled_wait {
 private:
  bool start() override {
    if (meeting_.exchange(true, acq_rel)) {
      outcome.write(succeeded);
      return false;
    }
    return true;
  }
  void abort() override {}
  void signal() override {
    if (meeting_.exchange(true, acq_rel)) complete(succeeded);
  }

  atomic<bool> meeting_;
};

constexpr search permits = search_of<wait_for_permit>(50'000);
constexpr search work = search_of<wait_for_work>(50'000);

TEST(WaitModel, CancelAgainstAClaimResumesOnceAndLosesNoPermit) { EXPECT_TRUE(holds(permits)); }

TEST(WaitModel, CancelAgainstCompletionResumesOnce) { EXPECT_TRUE(holds(work)); }

TEST(WaitModel, FailsWithoutAnOrdering) {
  EXPECT_TRUE(catches_each(work, {
                                     weaken("complete", update, acq_rel, acquire),
                                     weaken("complete", update, acq_rel, release),
                                     weaken("release", load, acquire, relaxed),
                                     weaken("release", update, acq_rel, acquire),
                                     weaken("release", update, acq_rel, release),
                                     weaken("set_unless", update, acq_rel, acquire),
                                 }));
  // Only a wait that was claimed takes the shortcut in complete().
  EXPECT_TRUE(catches_each(permits, {weaken("complete", load, acquire, relaxed)}));
}

TEST(WaitModel, FailsWithoutAStep) {
  EXPECT_TRUE(catches_each(permits, {
                                        split("set_unless", acq_rel),
                                        split("release", acq_rel),
                                        split("complete", acq_rel),
                                        skip("set_unless", update, acq_rel),
                                        skip("release after a stop", step),
                                        skip("abort", step),
                                    }));
}

}  // namespace
}  // namespace weft::model::wait_state_tests
