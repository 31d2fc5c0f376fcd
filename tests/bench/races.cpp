// The same work as in tokio_peer/races.rs.

#include <algorithm>
#include <chrono>
#include <numeric>
#include <span>
#include <variant>
#include <vector>

#include <weft/weft.hpp>

#include "beside_tokio.hpp"

namespace bench {
namespace {

weft::task<std::int64_t> give(std::int64_t number) { co_return number; }

weft::task<std::int64_t> yield_once(std::int64_t number) {
  co_await weft::yield();
  co_return number;
}

weft::task<> wait_in_frames(weft::event& never, int frames) {
  if (frames > 1) {
    co_await wait_in_frames(never, frames - 1);
  } else {
    co_await never.wait();
  }
}

/// The event's own wait, or a task that waits for it `Frames` deep.
template <int Frames>
auto loser(weft::event& never) {
  if constexpr (Frames == 0) {
    return never.wait();
  } else {
    return wait_in_frames(never, Frames);
  }
}

template <int Frames>
weft::task<std::int64_t> race_against(weft::executor& /*pool*/, std::int64_t count) {
  weft::event never;
  std::int64_t sum = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const auto results = co_await weft::when_any(loser<Frames>(never), yield_once(i));
    sum += std::get<1>(results).value();
  }
  co_return sum;
}

weft::task<std::int64_t> select_ready(weft::executor& /*pool*/, std::int64_t count) {
  weft::channel<std::int64_t> empty(1);
  weft::channel<std::int64_t> full(1);
  std::int64_t sum = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    if (!full.try_send(i)) break;
    const auto chosen = co_await weft::select(empty.receive(), full.receive());
    sum += std::get<1>(chosen).value();
  }
  co_return sum;
}

weft::task<> feed(weft::channel<std::int64_t>& out, std::int64_t first, std::int64_t last) {
  for (std::int64_t i = first; i < last; ++i) co_await out.send(i);
}

weft::task<std::int64_t> select_waiting(weft::executor& pool, std::int64_t count) {
  weft::channel<std::int64_t> low(1);
  weft::channel<std::int64_t> high(1);
  weft::future<> feeding_low = pool.spawn(feed(low, 0, count / 2));
  weft::future<> feeding_high = pool.spawn(feed(high, count / 2, count));
  std::int64_t sum = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const auto chosen = co_await weft::select(low.receive(), high.receive());
    sum += std::visit([](const auto& number) { return number.value(); }, chosen);
  }
  co_await feeding_low;
  co_await feeding_high;
  co_return sum;
}

/// The children of one scope. Without a limit, the row would mostly measure page faults.
constexpr std::int64_t brood = 1000;

weft::task<> store_number(std::int64_t& slot, std::int64_t number) {
  slot = number;
  co_return;
}

weft::task<> spawn_brood(weft::scope& children, std::span<std::int64_t> slots, std::int64_t first) {
  for (std::int64_t& slot : slots) children.spawn(store_number(slot, first++));
  co_return;
}

weft::task<std::int64_t> spawn_in_scopes(weft::executor& /*pool*/, std::int64_t count) {
  std::int64_t sum = 0;
  for (std::int64_t first = 0; first < count; first += brood) {
    std::vector<std::int64_t> slots(static_cast<std::size_t>(std::min(brood, count - first)));
    const auto body = [&](weft::scope& children) { return spawn_brood(children, slots, first); };
    co_await weft::with_scope(body);
    sum += std::reduce(slots.begin(), slots.end());
  }
  co_return sum;
}

template <weft::task<std::int64_t> (*Work)(std::int64_t)>
weft::task<std::int64_t> under_timeouts(weft::executor& /*pool*/, std::int64_t count) {
  std::int64_t sum = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t number = co_await weft::with_timeout(Work(i), std::chrono::minutes(1));
    sum += number;
  }
  co_return sum;
}

}  // namespace

void add_races(suite& all) {
  all.push_back(
      beside_tokio("race: when_any, an event loses", race_against<0>, "race_event", 100'000));
  // A task that loses is unwound by exceptions, so weft gets fewer races for a run of like length.
  all.push_back({"race: when_any, a task loses",
                 "ns",
                 {on_weft(race_against<1>, 15'000), on_tokio("race_task", 200'000)}});
  all.push_back({"race: when_any, a task 9 frames deep loses",
                 "ns",
                 {on_weft(race_against<9>, 5'000), on_tokio("race_deep_task", 200'000)}});
  all.push_back(beside_tokio("race: select, an empty channel and a ready one", select_ready,
                             "select_ready", 1'000'000));
  all.push_back(beside_tokio("race: select that waits", select_waiting, "select_waiting", 400'000));
  all.push_back(
      {"race: scope.spawn, 1,000 children a scope",
       "ns",
       {on_weft(spawn_in_scopes, 500'000), on_tokio("join_set", 250'000, "tokio, JoinSet"),
        on_tokio("join_handles", 250'000, "tokio, JoinHandles")}});
  all.push_back(beside_tokio("race: a timeout round a ready task", under_timeouts<give>,
                             "timeout_ready", 1'000'000));
  all.push_back(beside_tokio("race: a timeout round a task that yields", under_timeouts<yield_once>,
                             "timeout_yield", 200'000));
}

}  // namespace bench
