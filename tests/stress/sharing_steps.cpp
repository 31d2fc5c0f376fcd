// Steps in which several tasks share values or a lock.

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <weft/coro/broadcast.hpp>
#include <weft/coro/shared_mutex.hpp>
#include <weft/coro/watch.hpp>

#include "stress/branch.hpp"
#include "stress/checks.hpp"

namespace weft::stress {
namespace {

/// Awaits `children` side by side, each on some executor.
task<> scatter(world& shared, random_source rng, std::vector<task<>> children) {
  for (task<>& each : children) each = elsewhere(shared, rng.split(), std::move(each));
  co_await when_all(children);
}

using bulletins = broadcast<std::shared_ptr<const int>>;

/// The broadcast closes as the task ends, however that comes.
task<> announce(std::unique_ptr<bulletins> news, random_source rng) {
  const int count = rng.below(10);
  for (int i = 0; i < count; ++i) {
    news->send(std::make_shared<const int>(i));
    co_await random_delay(rng.split());
  }
}

/// `next` is the value that is due, or -1 after the end.
task<> hear_one(bulletins::subscriber& source, int& next, random_source rng) {
  const stays_home guard;
  const auto chosen = co_await select(source.receive(), sleep_for(rng.short_duration()));
  if (chosen.index() != 0) co_return;
  if (const auto& message = std::get<0>(chosen)) {
    check(*message->value == next + message->missed, "a value is received or counted as missed");
    next = *message->value + 1;
  } else {
    next = -1;
  }
}

task<> hear_all(world& shared, bulletins::subscriber source, random_source rng) {
  for (int next = 0; next >= 0 && !rng.one_in(20);) {
    co_await maybe_cut_short(shared, rng.split(), hear_one(source, next, rng.split()));
  }
}

task<> raise_level(watch<int>& level, relaxed_counter& raised, random_source rng) {
  for (int left = rng.below(6); left > 0; --left) {
    level.update([](int value) { return value + 1; });
    raised.add();
    co_await random_delay(rng.split());
  }
}

task<> raise_and_close(world& shared, watch<int>& level, relaxed_counter& raised,
                       random_source rng) {
  co_await when_all(raise_level(level, raised, rng.split()),
                    elsewhere(shared, rng.split(), raise_level(level, raised, rng.split())));
  level.close();
}

task<> see_change(watch<int>::subscriber& source, int& seen, bool& closed) {
  const stays_home guard;
  const std::optional<int> value = co_await source.changed();
  closed = !value.has_value();
  if (!closed) check(*value > std::exchange(seen, *value), "a change is seen once, and in order");
}

task<> follow_level(world& shared, watch<int>& level, random_source rng) {
  watch<int>::subscriber source = level.subscribe();
  int seen = source.get();
  for (bool closed = false; !closed;) {
    co_await maybe_cut_short(shared, rng.split(), see_change(source, seen, closed));
  }
  check(seen == level.get(), "a subscriber sees the last change");
}

/// A channel, and the sum of what has gone in and not come out.
struct conveyor {
  channel<std::unique_ptr<int>> items;
  relaxed_counter under_way{};
};

task<> load(conveyor& belt, random_source rng) {
  for (int left = rng.below(20); left > 0; --left) {
    const int value = rng.between(1, 1000);
    co_await belt.items.send(std::make_unique<int>(value));
    belt.under_way.add(value);
    if (rng.one_in(4)) co_await random_delay(rng.split());
  }
  belt.items.close();
}

task<> unload_some(conveyor& belt, int limit, bool& closed) {
  const stays_home guard;
  const std::vector<std::unique_ptr<int>> some = co_await belt.items.receive_many(limit);
  check(std::ssize(some) <= limit, "a batch keeps to its limit");
  closed = some.empty();
  for (const auto& each : some) belt.under_way.add(-*each);
}

task<> unload(world& shared, conveyor& belt, random_source rng) {
  for (bool closed = false; !closed;) {
    co_await maybe_cut_short(shared, rng.split(), unload_some(belt, rng.between(1, 5), closed));
  }
}

struct guarded_page {
  shared_mutex lock;
  bool is_being_written = false;  // Guarded by `lock`.
  relaxed_counter readers;
};

task<> use_page(world& shared, guarded_page& page, random_source rng) {
  const stays_home guard;
  const int wants = rng.below(4);  // To write, either, or to read.
  const auto held = co_await select(only_if(wants <= 1, page.lock.lock()),
                                    only_if(wants >= 1, page.lock.lock_shared()));
  check(!page.is_being_written, "nobody gets a shared_mutex that a writer holds");
  if (held.index() == 0) {
    check(page.readers.get() == 0, "no writer gets a shared_mutex that a reader holds");
    page.is_being_written = true;
    co_await tolerate(shared, random_delay(rng));
    page.is_being_written = false;
  } else {
    page.readers.add();
    co_await tolerate(shared, random_delay(rng));
    page.readers.add(-1);
  }
}

}  // namespace

task<> broadcast_values(branch self) {
  auto news = std::make_unique<bulletins>(self.rng.between(1, 4));
  std::vector<task<>> parts;
  for (int left = self.rng.between(1, 3); left > 0; --left) {
    parts.push_back(hear_all(self.shared, news->subscribe(), self.rng.split()));
  }
  parts.push_back(announce(std::move(news), self.rng.split()));
  co_await scatter(self.shared, self.rng.split(), std::move(parts));
}

task<> watch_value(branch self) {
  watch<int> level(0);
  relaxed_counter raised;
  std::vector<task<>> parts;
  parts.push_back(follow_level(self.shared, level, self.rng.split()));
  parts.push_back(raise_and_close(self.shared, level, raised, self.rng.split()));
  parts.push_back(follow_level(self.shared, level, self.rng.split()));
  co_await tolerate(self.shared, scatter(self.shared, self.rng.split(), std::move(parts)));
  check(level.get() == raised.get(), "no update is lost");
}

task<> pass_batches(branch self) {
  using items = channel<std::unique_ptr<int>>;
  conveyor belt{self.rng.one_in(3) ? items(unbounded) : items(self.rng.below(4))};
  std::vector<task<>> parts;
  parts.push_back(unload(self.shared, belt, self.rng.split()));
  parts.push_back(load(belt, self.rng.split()));
  parts.push_back(unload(self.shared, belt, self.rng.split()));
  co_await tolerate(self.shared, scatter(self.shared, self.rng.split(), std::move(parts)));
  while (const auto left = belt.items.try_receive()) belt.under_way.add(-**left);
  check(belt.under_way.get() == 0, "a value that was sent is in one batch");
}

task<> share_lock(branch self) {
  guarded_page page;
  std::vector<task<>> users;
  for (int left = self.rng.between(2, 6); left > 0; --left) {
    users.push_back(maybe_cut_short(self.shared, self.rng.split(),
                                    use_page(self.shared, page, self.rng.split())));
  }
  co_await tolerate(self.shared, scatter(self.shared, self.rng.split(), std::move(users)));
  check(static_cast<bool>(page.lock.try_lock()),
        "a shared_mutex is free once its users have ended");
}

}  // namespace weft::stress
