#include "stress/branch.hpp"

#include <array>
#include <chrono>
#include <exception>

#include "stress/checks.hpp"

namespace weft::stress {
namespace {

using step = task<> (*)(branch);

task<> throw_error(branch self) {
  co_await random_delay(self.rng.split());
  self.shared.throw_planned();
}

task<> one_after_another(branch self) {
  const int count = self.rng.between(2, 4);
  for (int i = 0; i < count; ++i) co_await tolerate(self.shared, grow(self.child(count)));
}

// A step that is listed twice is taken twice as often.
constexpr std::array leaves{
    &sleep_briefly,   &sleep_briefly,     &hold_mutex,
    &hold_permit,     &meet_at_latch,     &pass_messages,
    &repeat_job,      &keep_promise,      &throw_error,
    &select_messages, &select_locks,      &broadcast_values,
    &watch_value,     &pass_batches,      &share_lock,
    &share_job,       &take_as_completed, &talk_in_memory,
    &call_back,       &select_task_arms,  &pass_through_buffers,
    &await_foreign,
#ifdef WEFT_STRESS_HAS_TLS
    &talk_over_tls,   &serve_over_tls,    &cut_handshakes_short,
#endif
};
constexpr std::array io_leaves{
    &talk_over_tcp,          &talk_over_pair,
    &close_under_reader,     &serve_clients,
    &select_sockets,         &exchange_datagrams,
    &use_file_in_turn,       &use_file_at_once,
    &race_addresses,         &exchange_datagram_batches,
    &copy_through_sockets,   &run_child_process,
    &end_child_process,      &borrow_descriptor,
    &select_descriptor_arms, &select_signal,
#ifdef WEFT_STRESS_HAS_ASIO
    &talk_through_asio,      &await_asio_timer,
#endif
};
constexpr std::array forks{
    &fork_two,          &fork_two,          &fork_two,         &fork_many,
    &fork_deeply,       &open_scope,        &loop_in_parallel, &race,
    &time_out,          &shielded,          &stop_by_token,    &one_after_another,
    &one_after_another, &switch_executors,  &switch_executors, &switch_executors,
    &run_job,           &await_job,         &detach_job,       &race_many,
    &sort_and_scan,     &with_label,        &with_label,       &use_own_strand,
    &call_blocking,     &consume_generator, &map_in_order,     &visit_generator,
    &fork_into_range,
#ifdef WEFT_STRESS_HAS_ASIO
    &await_asio_spawn,
#endif
};

step next_step(branch& self) {
  if (self.budget > 0) {
    const step next = self.rng.pick(forks);
    // Loops size their chunks by real time, so no seed repeats when they give way.
    const bool is_loop = next == &loop_in_parallel || next == &sort_and_scan;
    return (is_loop || next == &call_blocking) && self.shared.is_confined() ? &fork_many : next;
  }
  return self.shared.uses_io && self.rng.one_in(3) ? self.rng.pick(io_leaves)
                                                   : self.rng.pick(leaves);
}

}  // namespace

branch::branch(world& shared, random_source source, int budget, int label,
               relaxed_counter& siblings) noexcept
    : shared(shared), rng(source), budget(budget), label(label), siblings_(&siblings) {
  siblings.add();
}

branch::branch(branch&& other) noexcept
    : shared(other.shared),
      rng(other.rng),
      budget(other.budget),
      label(other.label),
      siblings_(std::exchange(other.siblings_, nullptr)) {}

branch::~branch() {
  check(children_.get() == 0, "children are freed before their parent");
  if (siblings_ != nullptr) check(siblings_->add(-1) >= 0, "a frame is freed once");
}

branch any_root(world& shared, random_source& rng) {
  const int budget = rng.below(1 << rng.below(8));
  return {shared, rng.split(), budget};
}

stays_home::stays_home() noexcept : home_(detail::this_thread.home) {}

stays_home::~stays_home() {
  check(home_ == detail::this_thread.home, "a wait resumes on the task's own executor");
}

bool in_virtual_time() noexcept {
  return detail::this_thread.home->name() == world::test_executor_name;
}

task<> grow(branch self) {
  const stays_home guard;
  const int* const label = task_label.get();
  check((label != nullptr ? *label : 0) == self.label, "a task-local value follows its task alone");
  self.shared.record_step(self.rng);
  const step next = next_step(self);
  co_await next(std::move(self));
}

task<> tolerate(world& shared, task<> child) {
  try {
    co_await child;
  } catch (...) {
    shared.absorb(std::current_exception());
  }
}

task<bool> with_random_timeout(task<> child, random_source& rng) {
  try {
    const std::chrono::nanoseconds limit = rng.short_duration();
    task<> limited = rng.one_in(2) ? with_timeout(std::move(child), limit)
                                   : with_deadline(std::move(child), now() + limit);
    co_await limited;
  } catch (const timeout_error&) {
    co_return false;
  }
  co_return true;
}

task<> random_delay(random_source rng) {
  const stays_home guard;
  if (rng.one_in(3)) co_await yield();
  if (rng.one_in(3)) co_await sleep_for(rng.short_duration());
}

task<> elsewhere(world& shared, random_source rng, task<> child) {
  try {
    co_await shared.any_executor(rng).schedule();
  } catch (...) {
    shared.absorb(std::current_exception());
  }
  co_await child;
}

task<> maybe_cut_short(world& shared, random_source rng, task<> child) {
  if (rng.one_in(4)) child = elsewhere(shared, rng.split(), std::move(child));
  if (rng.one_in(2)) {
    co_await child;
  } else if (rng.one_in(2)) {
    co_await with_random_timeout(std::move(child), rng);
  } else {
    task<> rival = random_delay(rng.split());
    if (rng.one_in(2)) rival = elsewhere(shared, rng.split(), std::move(rival));
    static_cast<void>(co_await when_any(std::move(child), std::move(rival)));
  }
}

}  // namespace weft::stress
