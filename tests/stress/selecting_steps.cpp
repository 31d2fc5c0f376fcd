// Steps that wait for one of several things.

#include <array>
#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <stop_token>
#include <utility>
#include <variant>
#include <vector>

#include <weft/io.hpp>

#include "stress/branch.hpp"
#include "stress/checks.hpp"

namespace weft::stress {
namespace {

using parcel = std::unique_ptr<int>;

/// A channel, and the sum of what has gone in and not come out.
struct lane {
  explicit lane(int capacity) : parcels(capacity) {}
  lane(const lane&) = delete;
  lane& operator=(const lane&) = delete;
  ~lane() {
    while (const auto left = parcels.try_receive()) under_way.add(-**left);
    check(under_way.get() == 0, "a send or a receive takes effect if it wins, or else never");
  }

  channel<parcel> parcels;
  relaxed_counter under_way;
};

task<> trade_once(lane& out, lane& in, random_source rng) {
  const stays_home guard;
  const int value = rng.between(1, 1000);
  const time_point due = now() + rng.short_duration();
  const bool sends = !rng.one_in(4);
  const auto chosen =
      co_await select(only_if(sends, out.parcels.send(std::make_unique<int>(value))),
                      in.parcels.receive(), sleep_until(due));
  if (chosen.index() == 0) {
    check(sends, "an arm that is off never wins");
    out.under_way.add(value);
  } else if (chosen.index() == 1) {
    in.under_way.add(-*std::get<1>(chosen).value());
  } else {
    check(now() >= due, "no sleep ends early");
  }
}

task<> trade(lane& out, lane& in, random_source rng) {
  for (int left = rng.below(8); left > 0; --left) {
    co_await with_random_timeout(trade_once(out, in, rng.split()), rng);
  }
}

task<> take_lock_or_permit(world& shared, std::stop_token stop, random_source rng) {
  const stays_home guard;
  interval ticks(rng.short_duration() + std::chrono::microseconds(1));
  const auto chosen =
      co_await select(shared.lock.lock(), shared.permits.acquire(), ticks.tick(), stop);
  if (chosen.index() == 0) {
    check(!std::exchange(shared.locked, true), "a mutex has one holder");
    co_await tolerate(shared, random_delay(rng));
    shared.locked = false;
  } else if (chosen.index() == 1) {
    check(shared.permits_held.add() <= world::permit_count, "a semaphore keeps to its count");
    co_await tolerate(shared, random_delay(rng));
    shared.permits_held.add(-1);
  } else if (chosen.index() == 3) {
    check(stop.stop_requested(), "a token wins only once it is stopped");
  }
}

task<> contend(world& shared, std::stop_source& stop, random_source rng) {
  co_await with_random_timeout(take_lock_or_permit(shared, stop.get_token(), rng.split()), rng);
  stop.request_stop();
}

/// Carries the bytes 0, 1, 2 and so on.
struct numbered_line {
  explicit numbered_line(int length) : length(length) {}

  std::pair<io::unix_stream, io::unix_stream> ends = io::unix_stream::pair();
  int length;
  int received = 0;
};

task<> write_numbers(numbered_line& line, random_source rng) {
  for (int i = 0; i < line.length; ++i) {
    co_await random_delay(rng.split());
    const std::array next{static_cast<char>(i)};
    co_await line.ends.first.write_all(next);
  }
}

task<> read_either(numbered_line& left, numbered_line& right, lane& in) {
  const stays_home guard;
  std::array<char, 3> room{};  // Shared, since a loser leaves it alone.
  const auto chosen = co_await select(left.ends.second.read_some(room),
                                      right.ends.second.read_some(room), in.parcels.receive());
  if (chosen.index() == 2) {
    in.under_way.add(-*std::get<2>(chosen).value());
    co_return;
  }
  numbered_line& line = chosen.index() == 0 ? left : right;
  const std::size_t size = chosen.index() == 0 ? std::get<0>(chosen) : std::get<1>(chosen);
  for (std::size_t i = 0; i < size; ++i) {
    check(room.at(i) == line.received++, "a select loses no byte and repeats none");
  }
}

task<> read_both(numbered_line& left, numbered_line& right, lane& in, random_source rng) {
  while (left.received < left.length || right.received < right.length) {
    co_await with_random_timeout(read_either(left, right, in), rng);
  }
}

task<parcel> grow_and_wrap(branch self, int value) {
  co_await grow(std::move(self));
  co_return std::make_unique<int>(value);
}

}  // namespace

task<> select_messages(branch self) {
  lane there(self.rng.below(2));
  lane back(self.rng.below(2));
  co_await when_all(trade(there, back, self.rng.split()),
                    elsewhere(self.shared, self.rng.split(), trade(back, there, self.rng.split())),
                    elsewhere(self.shared, self.rng.split(), trade(back, back, self.rng.split())));
}

task<> select_locks(branch self) {
  std::stop_source stop;
  std::vector<task<>> contenders;
  for (int left = self.rng.between(1, 6); left > 0; --left) {
    contenders.push_back(
        elsewhere(self.shared, self.rng.split(), contend(self.shared, stop, self.rng.split())));
  }
  co_await when_all(contenders);
}

task<> select_sockets(branch self) {
  numbered_line left(self.rng.below(8));
  numbered_line right(self.rng.below(8));
  lane rival(0);
  co_await when_all(
      read_both(left, right, rival, self.rng.split()), write_numbers(left, self.rng.split()),
      elsewhere(self.shared, self.rng.split(), write_numbers(right, self.rng.split())),
      elsewhere(self.shared, self.rng.split(), trade(rival, rival, self.rng.split())));
}

task<> race_many(branch self) {
  const stays_home guard;
  const int count = self.rng.between(1, 6);
  std::vector<task<parcel>> arms;
  arms.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) arms.push_back(grow_and_wrap(self.child(count), i));
  const when_any_result<parcel> first = co_await when_any(arms);
  check(std::ssize(first.values) == count, "when_any has a place for each arm");
  check(first.values.at(first.index).has_value(), "the winner has a result");
  int position = 0;
  for (const std::optional<parcel>& each : first.values) {
    check(!each || **each == position, "each arm keeps its result");
    ++position;
  }
}

}  // namespace weft::stress
