// Steps that wait for time and for each other.

#include <optional>
#include <vector>

#include "stress/branch.hpp"
#include "stress/verdict.hpp"

namespace weft::stress {
namespace {

task<> lock_and_dawdle(world& shared, dice roll) {
  const stays_home guard;
  const mutex::guard held = co_await shared.lock.lock();
  check(!std::exchange(shared.locked, true), "a mutex has one holder");
  co_await tolerate(shared, elsewhere(shared, roll.split(), dawdle(roll.split())));
  shared.locked = false;
}

task<> acquire_and_dawdle(world& shared, dice roll) {
  const stays_home guard;
  const semaphore::guard held = co_await shared.permits.acquire();
  check(shared.permits_held.add() <= world::permit_count, "a semaphore keeps to its count");
  co_await tolerate(shared, dawdle(roll));
  shared.permits_held.add(-1);
}

task<> maybe_hurry(task<> child, dice& roll) {
  if (roll.one_in(2)) {
    co_await hurry(std::move(child), roll);
  } else {
    co_await child;
  }
}

task<> arrive_and_wait(latch& meeting, tally& arrived, int expected) {
  const stays_home guard;
  arrived.add();
  meeting.count_down();
  co_await meeting.wait();
  check(arrived.get() == expected, "a latch opens when all have arrived");
}

/// A channel, and the sum of what has gone in and not come out.
struct mailbox {
  explicit mailbox(int capacity) : messages(capacity) {}

  channel<std::unique_ptr<int>> messages;
  tally under_way;
};

task<> send_one(mailbox& box, int value) {
  const stays_home guard;
  co_await box.messages.send(std::make_unique<int>(value));
  box.under_way.add(value);
}

task<> send_some(mailbox& box, dice roll) {
  for (int left = roll.below(8); left > 0; --left) {
    co_await maybe_hurry(send_one(box, roll.between(1, 1000)), roll);
  }
}

task<> send_and_close(world& shared, mailbox& box, dice roll) {
  co_await when_all(send_some(box, roll.split()),
                    elsewhere(shared, roll.split(), send_some(box, roll.split())));
  box.messages.close();
}

task<> receive_one(mailbox& box, bool& closed) {
  const stays_home guard;
  const std::optional<std::unique_ptr<int>> message = co_await box.messages.receive();
  closed = !message.has_value();
  if (message.has_value()) box.under_way.add(-**message);
}

task<> receive_all(mailbox& box, dice roll) {
  for (bool closed = false; !closed;) co_await maybe_hurry(receive_one(box, closed), roll);
}

task<> send_and_receive(world& shared, mailbox& box, dice roll) {
  co_await when_all(receive_all(box, roll.split()), send_and_close(shared, box, roll.split()),
                    elsewhere(shared, roll.split(), receive_all(box, roll.split())));
}

}  // namespace

task<> sleep_briefly(branch self) {
  const stays_home guard;
  const time_point due = now() + self.roll.moment();
  co_await sleep_until(due);
  check(now() >= due, "no sleep ends early");
}

task<> hold_mutex(branch self) {
  co_await maybe_hurry(lock_and_dawdle(self.shared, self.roll.split()), self.roll);
}

task<> hold_permit(branch self) {
  co_await maybe_hurry(acquire_and_dawdle(self.shared, self.roll.split()), self.roll);
}

task<> meet_at_latch(branch self) {
  const int count = self.roll.between(1, 4);
  latch meeting(count);
  tally arrived;
  std::vector<task<>> guests;
  guests.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) {
    guests.push_back(
        elsewhere(self.shared, self.roll.split(), arrive_and_wait(meeting, arrived, count)));
  }
  co_await when_all(guests);
}

task<> pass_messages(branch self) {
  mailbox box(self.roll.below(3));
  co_await tolerate(self.shared, send_and_receive(self.shared, box, self.roll.split()));
  while (const auto left = box.messages.try_receive()) box.under_way.add(-**left);
  check(box.under_way.get() == 0, "a message arrives once if its send succeeded, or else never");
}

}  // namespace weft::stress
