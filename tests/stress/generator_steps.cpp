// Steps with generators, and with futures that are shared or taken as they end.

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <weft/as_completed.hpp>
#include <weft/coro/generator.hpp>
#include <weft/coro/map_concurrent.hpp>
#include <weft/shared_future.hpp>

#include "stress/branch.hpp"
#include "stress/checks.hpp"

namespace weft::stress {
namespace {

/// It owns memory, so that losing it or freeing it twice shows.
using boxed_number = std::unique_ptr<int>;

generator<boxed_number> grow_and_count(branch self, int count) {
  for (int i = 0; i < count; ++i) {
    if (self.rng.one_in(4)) co_await self.shared.any_executor(self.rng).schedule();
    co_await grow(self.child(count));
    co_yield std::make_unique<int>(i);
  }
}

/// Checks that `numbers` counts from zero to `count`, unless it is left early.
task<> take_numbers(generator<boxed_number> numbers, int count, random_source rng,
                    scope& children) {
  const stays_home guard;
  for (int expected = 0; !rng.one_in(8);) {
    std::optional<boxed_number> number;
    if (rng.one_in(2)) {
      number = co_await numbers.next();
    } else {
      auto chosen = co_await select(numbers.next(children), sleep_for(rng.short_duration()));
      if (chosen.index() != 0) continue;
      number = std::get<0>(std::move(chosen));
    }
    check(number.has_value() == (expected < count), "a generator ends after its last value");
    if (!number.has_value()) co_return;
    check(**number == expected++, "a generator gives each value once, in order");
  }
}

task<boxed_number> pass_after_delay(random_source rng, boxed_number number) {
  co_await random_delay(rng);
  co_return number;
}

task<int> number_after_delay(world& shared, random_source rng, int number) {
  co_await random_delay(rng.split());
  if (rng.one_in(8)) shared.throw_planned();
  co_return number;
}

task<> read_shared(shared_future<int> job, random_source rng) {
  const stays_home guard;
  if (rng.one_in(2)) co_await select(job.ready(), sleep_for(rng.short_duration()));
  const int number = co_await job;
  check(number == 1, "every waiter gets a shared future's result");
}

task<int> one_after_delay(random_source rng) {
  co_await random_delay(rng);
  co_return 1;
}

}  // namespace

task<> consume_generator(branch self) {
  const stays_home guard;
  const int count = self.rng.between(1, 4);
  const auto body = [&](scope& children) {
    return take_numbers(grow_and_count(self.child(), count), count, self.rng.split(), children);
  };
  co_await with_scope(body);
}

task<> map_in_order(branch self) {
  const stays_home guard;
  const int count = self.rng.between(1, 6);
  std::vector<random_source> sources;
  sources.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) sources.push_back(self.rng.split());
  const auto call = [&](boxed_number number) {
    const random_source rng = sources[static_cast<std::size_t>(*number)];
    return pass_after_delay(rng, std::move(number));
  };
  const auto body = [&](scope& children) {
    const int limit = self.rng.between(1, 3);
    generator<boxed_number> numbers =
        map_concurrent(children, grow_and_count(self.child(), count), limit, call);
    return take_numbers(std::move(numbers), count, self.rng.split(), children);
  };
  co_await with_scope(body);
}

task<> visit_generator(branch self) {
  const stays_home guard;
  const int count = self.rng.between(1, 4);
  const random_source delays = self.rng.split();
  relaxed_counter sum;
  const auto visit = [&](boxed_number number) {
    sum.add(*number + 1);
    return random_delay(delays);
  };
  generator<boxed_number> numbers = grow_and_count(self.child(), count);
  co_await for_each(numbers, self.rng.between(1, 3), visit);
  check(sum.get() == count * (count + 1) / 2, "for_each visits each value of a generator once");
}

task<> share_job(branch self) {
  const stays_home guard;
  const shared_future<int> job =
      self.shared.any_unbounded(self.rng).spawn(one_after_delay(self.rng.split())).share();
  std::vector<task<>> readers;
  for (int left = self.rng.between(1, 4); left > 0; --left) {
    // No reader's exception outlives `job`: ThreadSanitizer cannot see how libstdc++ counts its
    // owners, and would take the last one's free for a race.
    task<> reader = tolerate(self.shared, read_shared(job, self.rng.split()));
    readers.push_back(maybe_cut_short(self.shared, self.rng.split(), std::move(reader)));
  }
  if (self.rng.one_in(8)) job.cancel();
  co_await when_all(readers);
}

task<> take_as_completed(branch self) {
  const stays_home guard;
  const int count = self.rng.between(1, 5);
  std::vector<future<int>> jobs;
  jobs.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) {
    executor& target = self.shared.any_unbounded(self.rng);
    jobs.push_back(target.spawn(number_after_delay(self.shared, self.rng.split(), i)));
  }
  generator<std::size_t> ended = as_completed(jobs);
  for (int left = self.rng.between(0, count); left > 0; --left) {
    const std::optional<std::size_t> position = co_await ended.next();
    future<int>& job = jobs[*position];
    check(job.is_ready() && job.valid(), "as_completed gives each future once, when it is ready");
    check(std::cmp_equal(job.get(), *position), "as_completed tells which future it was");
  }
}

}  // namespace weft::stress
