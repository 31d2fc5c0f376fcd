// Steps that wait for time and for each other.

#include <optional>
#include <vector>

#include "stress/branch.hpp"
#include "stress/checks.hpp"

namespace weft::stress {
namespace {

task<> lock_and_delay(world& shared, random_source rng) {
  const stays_home guard;
  const mutex::guard held = co_await shared.lock.lock();
  check(!std::exchange(shared.locked, true), "a mutex has one holder");
  co_await tolerate(shared, elsewhere(shared, rng.split(), random_delay(rng.split())));
  shared.locked = false;
}

task<> acquire_and_delay(world& shared, random_source rng) {
  const stays_home guard;
  const semaphore::guard held = co_await shared.permits.acquire();
  check(shared.permits_held.add() <= world::permit_count, "a semaphore keeps to its count");
  co_await tolerate(shared, random_delay(rng));
  shared.permits_held.add(-1);
}

task<> maybe_with_timeout(task<> child, random_source& rng) {
  if (rng.one_in(2)) {
    co_await with_random_timeout(std::move(child), rng);
  } else {
    co_await child;
  }
}

task<> arrive_and_wait(latch& meeting, relaxed_counter& arrived, int expected) {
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
  relaxed_counter under_way;
};

task<> send_one(mailbox& box, int value) {
  const stays_home guard;
  co_await box.messages.send(std::make_unique<int>(value));
  box.under_way.add(value);
}

task<> send_some(mailbox& box, random_source rng) {
  for (int left = rng.below(8); left > 0; --left) {
    co_await maybe_with_timeout(send_one(box, rng.between(1, 1000)), rng);
  }
}

task<> send_and_close(world& shared, mailbox& box, random_source rng) {
  co_await when_all(send_some(box, rng.split()),
                    elsewhere(shared, rng.split(), send_some(box, rng.split())));
  box.messages.close();
}

task<> receive_one(mailbox& box, bool& closed) {
  const stays_home guard;
  const std::optional<std::unique_ptr<int>> message = co_await box.messages.receive();
  closed = !message.has_value();
  if (message.has_value()) box.under_way.add(-**message);
}

task<> receive_all(mailbox& box, random_source rng) {
  for (bool closed = false; !closed;) co_await maybe_with_timeout(receive_one(box, closed), rng);
}

task<> send_and_receive(world& shared, mailbox& box, random_source rng) {
  co_await when_all(receive_all(box, rng.split()), send_and_close(shared, box, rng.split()),
                    elsewhere(shared, rng.split(), receive_all(box, rng.split())));
}

}  // namespace

task<> sleep_briefly(branch self) {
  const stays_home guard;
  const time_point due = now() + self.rng.short_duration();
  co_await sleep_until(due);
  check(now() >= due, "no sleep ends early");
}

task<> hold_mutex(branch self) {
  co_await maybe_with_timeout(lock_and_delay(self.shared, self.rng.split()), self.rng);
}

task<> hold_permit(branch self) {
  co_await maybe_with_timeout(acquire_and_delay(self.shared, self.rng.split()), self.rng);
}

task<> meet_at_latch(branch self) {
  const int count = self.rng.between(1, 4);
  latch meeting(count);
  relaxed_counter arrived;
  std::vector<task<>> arrivals;
  arrivals.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) {
    arrivals.push_back(
        elsewhere(self.shared, self.rng.split(), arrive_and_wait(meeting, arrived, count)));
  }
  co_await when_all(arrivals);
}

task<> pass_messages(branch self) {
  mailbox box(self.rng.below(3));
  co_await tolerate(self.shared, send_and_receive(self.shared, box, self.rng.split()));
  while (const auto left = box.messages.try_receive()) box.under_way.add(-**left);
  check(box.under_way.get() == 0, "a message arrives once if its send succeeded, or else never");
}

}  // namespace weft::stress
