// Steps that hand work to an executor.

#include <chrono>
#include <memory>

#include "stress/branch.hpp"
#include "stress/checks.hpp"
#include "stress/job_probe.hpp"

namespace weft::stress {
namespace {

task<> one_run(world& shared, bool& running, random_source& rng) {
  check(!std::exchange(running, true), "runs of a periodic job never overlap");
  co_await tolerate(shared, random_delay(rng.split()));
  running = false;
  if (rng.one_in(8)) shared.throw_planned();
}

task<> fulfil(promise<int>& source, bool& accepted, random_source rng) {
  co_await random_delay(rng);
  accepted = source.set_value(job_probe::answer);
}

task<> receive(future<int>& pending, bool& received) {
  const stays_home guard;
  const int value = co_await pending;
  received = value == job_probe::answer;
}

}  // namespace

task<> switch_executors(branch self) {
  const int count = self.rng.between(1, 3);
  for (int i = 0; i < count; ++i) {
    co_await self.shared.any_executor(self.rng).schedule();
    co_await grow(self.child(count));
  }
}

task<> run_job(branch self) {
  const auto probe = std::make_shared<job_probe>();
  executor& target = self.shared.any_executor(self.rng);
  task<int> running = probe->run(target, self.child());
  co_await await_outcome(*probe, running);
}

task<> await_job(branch self) {
  const auto probe = std::make_shared<job_probe>();
  executor& target = self.shared.any_unbounded(self.rng);
  future<int> pending = probe->submit(target, self.child());
  co_await tolerate(self.shared, random_delay(self.rng.split()));
  if (self.rng.one_in(4)) probe->cancel(pending);
  co_await await_outcome(*probe, pending);
}

task<> detach_job(branch self) {
  executor& target = self.shared.any_unbounded(self.rng);
  static_cast<void>(target.spawn(grow(self.detached_root())));
  co_await grow(self.child(2));
}

task<> use_own_strand(branch self) {
  const stays_home guard;
  int jobs_run = 0;
  strand serial(self.shared.any_executor(self.rng));
  const auto use = [&]() -> task<> {
    for (int i = 0; i < 4; ++i) {
      serial.execute([&jobs_run, i] {
        // shutdown_now may have handed it on, to run after this step has ended.
        if (detail::this_thread.home->name() == world::overflow_name) return;
        check(std::exchange(jobs_run, i + 1) <= i, "a strand keeps order");
      });
    }
    co_await serial.schedule();
    co_await grow(self.child());
  };
  co_await tolerate(self.shared, use());
  // Its destructor could block a thread that its jobs wait for.
  serial.shutdown();
  co_await shield(serial.terminated());
}

task<> call_blocking(branch self) {
  const stays_home guard;
  const int* const seen = co_await run_blocking([] { return task_label.get(); });
  check((seen != nullptr ? *seen : 0) == self.label, "a task-local value reaches a blocking call");
}

task<> repeat_job(branch self) {
  const stays_home guard;
  bool running = false;
  random_source runs = self.rng.split();
  const auto body = [&] { return one_run(self.shared, running, runs); };
  const auto period = self.rng.short_duration() + std::chrono::microseconds(20);
  const job_options options{.stop_on_error = self.rng.one_in(2)};
  executor& target = self.shared.any_executor(self.rng);
  future<> repeating = self.rng.one_in(2)
                           ? target.schedule_at_fixed_rate({}, period, body, options)
                           : target.schedule_with_fixed_delay({}, period, body, options);
  co_await tolerate(self.shared, with_timeout(repeating, self.rng.short_duration() * 2));
  check(repeating.is_ready() && !running, "cancelling a wait on a future joins its job");
}

task<> keep_promise(branch self) {
  promise<int> source;
  future<int> pending = source.get_future();
  bool accepted = false;
  bool received = false;
  // Where the other side is cancelled before it sets the value, the timeout ends the wait.
  co_await when_all(
      tolerate(self.shared, with_timeout(receive(pending, received), self.rng.short_duration())),
      elsewhere(self.shared, self.rng.split(), fulfil(source, accepted, self.rng.split())));
  check(accepted == received, "a promise's value arrives exactly if it was accepted");
}

}  // namespace weft::stress
