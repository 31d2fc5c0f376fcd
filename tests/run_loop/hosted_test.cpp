// A run_loop inside GLib's main loop, and inside libuv's.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include <weft/io.hpp>

#include "hosts.hpp"
#include "support/captured.hpp"

namespace weft::testing::run_loop_tests {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

class Hosted : public ::testing::TestWithParam<host_kind> {
 protected:
  void TearDown() override { EXPECT_THAT(errors.lines(), IsEmpty()); }

  template <class T>
  T finish(future<T> pending) {
    host->run_until([&] { return pending.is_ready(); });
    return pending.get();
  }

  /// Stands for a modal dialog, which a task on the loop closes.
  void show_dialog_until(const future<>& closed) {
    host->run_until([&] { return closed.is_ready(); });
  }

  task<> go_to_pool_and_back() {
    co_await pool.schedule();
    EXPECT_NE(std::this_thread::get_id(), main_thread);
    co_await ui.schedule();
    EXPECT_EQ(std::this_thread::get_id(), main_thread);
  }

  const std::thread::id main_thread = std::this_thread::get_id();
  captured_errors errors;
  work_stealing_pool pool{{.threads = 2}};
  run_loop ui{{.on_error = errors.handler()}};
  std::unique_ptr<host_loop> host = GetParam().make(ui);
};

task<> exchange_a_line() {
  io::tcp_listener listener = io::tcp_listener::bind("127.0.0.1", 0);
  const auto echo = [&]() -> task<> {
    io::tcp_stream accepted = co_await listener.accept();
    co_await io::copy(accepted, accepted);
  };
  const auto ask = [&]() -> task<> {
    io::tcp_stream client = co_await io::tcp_stream::connect(listener.local_endpoint());
    co_await sleep_for(2ms);  // So the reply is waited for in the host's loop.
    co_await client.write_all("hello");
    std::string reply(5, ' ');
    co_await client.read_exactly(reply);
    EXPECT_EQ(reply, "hello");
  };
  co_await when_all(echo(), ask());
}

TEST_P(Hosted, TimersFireInOrderAndNeverEarly) {
  std::vector<std::chrono::milliseconds> order;
  const time_point start = ui.now();
  const future<> distant = ui.schedule_after(1h, [] {});
  for (const std::chrono::milliseconds delay : {20ms, 3ms, 9ms}) {
    ui.schedule_at(start + delay, [&, delay] {
      EXPECT_GE(ui.now() - start, delay);
      order.push_back(delay);
    });
  }
  host->run_until([&] { return order.size() == 3; });
  EXPECT_THAT(order, ElementsAre(3ms, 9ms, 20ms));
}

TEST_P(Hosted, AWaitCostsAFewPollsHoweverLongItIs) {
  finish(ui.spawn(sleep_for(100ms)));
  EXPECT_LE(host->poll_count(), 3);
}

TEST_P(Hosted, ATimerFromAnotherThreadEndsItsSleep) {
  const future<> distant = ui.schedule_after(1h, [] {});
  poll_until_idle(ui);
  bool has_fired = false;
  pool.execute([&] { ui.schedule_after(1ms, [&] { has_fired = true; }); });
  host->run_until([&] { return has_fired; });
}

TEST_P(Hosted, ServesSockets) { finish(ui.spawn(exchange_a_line())); }

TEST_P(Hosted, WakesForASocketThatAnotherThreadWrites) {
  auto [near, far] = io::unix_stream::pair();
  std::string text(4, ' ');
  future<> read = ui.spawn(near.read_exactly(text));
  poll_until_idle(ui);
  pool.spawn(far.write_all("ping")).get();
  finish(std::move(read));
  EXPECT_EQ(text, "ping");
}

TEST_P(Hosted, ReadsFiles) {
  const auto read_own_name = []() -> task<std::string> {
    io::file status = co_await io::file::open("/proc/self/status");
    std::string start(5, ' ');
    co_await status.read_exactly(start);
    co_return start;
  };
  EXPECT_EQ(finish(ui.spawn(read_own_name())), "Name:");
}

TEST_P(Hosted, TasksGoToAPoolAndBack) {
  const auto many_times = [&]() -> task<> {
    for (int i = 0; i < 200; ++i) co_await go_to_pool_and_back();
  };
  finish(ui.spawn(when_all(many_times(), many_times(), many_times())));
}

TEST_P(Hosted, ATaskThatIsAlwaysReadyLeavesTheHostItsTurns) {
  event always;
  always.set();
  bool has_host_run = false;
  const auto spin = [&]() -> task<> {
    host->call_soon([&] { has_host_run = true; });
    while (!has_host_run) co_await always.wait();
  };
  finish(ui.spawn(spin()));
}

TEST_P(Hosted, AHostCallbackWakesATaskButNotInsideItself) {
  event clicked;
  future<> waiting = ui.spawn(clicked.wait());
  poll_until_idle(ui);
  host->call_soon([&] {
    clicked.set();
    EXPECT_FALSE(waiting.is_ready());
  });
  finish(std::move(waiting));
}

TEST_P(Hosted, ShutdownLetsPendingWorkFinish) {
  future<> sleeping = ui.spawn(sleep_for(5ms));
  future<> talking = ui.spawn(exchange_a_line());
  future<> away = ui.spawn(go_to_pool_and_back());
  future<int> delayed = ui.schedule_after(5ms, [] { return 7; });
  ui.shutdown();
  EXPECT_THROW(ui.execute([] {}), rejected_error);
  host->run_until([&] { return ui.is_terminated(); });
  for (future<>* const each : {&sleeping, &talking, &away}) EXPECT_NO_THROW(each->get());
  EXPECT_EQ(delayed.get(), 7);
}

TEST_P(Hosted, ShutdownNowFromAnotherThreadCancelsEveryKindOfWait) {
  auto [near, far] = io::unix_stream::pair();
  std::string text(4, ' ');
  const auto sleep_on_pool = [&]() -> task<> {
    co_await pool.schedule();
    co_await sleep_for(1h);
  };
  std::vector<future<>> pending;
  pending.push_back(ui.spawn(sleep_for(1h)));
  pending.push_back(ui.spawn(near.read_exactly(text)));
  pending.push_back(ui.spawn(sleep_on_pool()));
  poll_until_idle(ui);
  pool.execute([&] { ui.shutdown_now(); });
  host->run_until([&] { return ui.is_terminated(); });
  for (const future<>& each : pending) EXPECT_TRUE(each.is_cancelled());
}

TEST_P(Hosted, TheHostHearsOfATerminationWithNothingToRun) {
  poll_until_idle(ui);
  const int before = host->poll_count();
  pool.execute([&] { ui.shutdown(); });
  host->run_until([&] { return host->poll_count() > before; });
  EXPECT_TRUE(ui.is_terminated());
}

TEST_P(Hosted, TasksTimersAndSocketsRunDuringADialog) {
  finish(ui.submit([&] {
    for (int round = 0; round < 3; ++round) {  // A later dialog finds the loop parked.
      show_dialog_until(ui.submit([] {}));
      show_dialog_until(ui.schedule_after(2ms, [] {}));
      show_dialog_until(ui.spawn(exchange_a_line()));
      show_dialog_until(ui.spawn(go_to_pool_and_back()));
    }
  }));
}

TEST_P(Hosted, WorkThatWasQueuedBehindADialogRunsDuringIt) {
  future<> behind;
  future<> dialog = ui.submit([&] { show_dialog_until(behind); });
  behind = ui.submit([] {});
  finish(std::move(dialog));
}

TEST_P(Hosted, ADialogWakesForNothingWhileItIsIdle) {
  finish(ui.submit([&] { show_dialog_until(ui.spawn(sleep_for(100ms))); }));
  EXPECT_LE(host->poll_count(), 5);
}

TEST_P(Hosted, ASiblingRunsDuringADialog) {
  bool has_sibling_run = false;
  const auto dialog = [&]() -> task<> {
    host->run_until([&] { return has_sibling_run; });
    co_return;
  };
  const auto sibling = [&]() -> task<> {
    has_sibling_run = true;
    co_return;
  };
  const auto twice = [&]() -> task<> {
    co_await when_all(dialog(), sibling());
    show_dialog_until(ui.submit([] {}));
    has_sibling_run = false;
    co_await when_all(dialog(), sibling());
  };
  finish(ui.spawn(twice()));
}

TEST_P(Hosted, DialogsNestAndEachTaskKeepsItsContext) {
  task_local<int> depth;
  const std::function<task<>(int)> open = [&](int level) -> task<> {
    const int doubled = co_await ui.run([level] { return 2 * level; });
    EXPECT_EQ(doubled, 2 * level);
    if (level < 5) show_dialog_until(ui.spawn(depth.with(level + 1, open(level + 1))));
    co_await sleep_for(1ms);
    EXPECT_EQ(*depth.get(), level);
  };
  finish(ui.spawn(depth.with(0, open(0))));
}

TEST_P(Hosted, ShutdownDuringADialogEndsOnceThatCloses) {
  future<> other = ui.spawn(sleep_for(1h));
  const auto dialog = [&]() -> task<> {
    host->call_soon([&] { ui.shutdown_now(); });
    show_dialog_until(other);
    EXPECT_FALSE(ui.is_terminated());
    co_await sleep_for(1h);
  };
  EXPECT_THROW(finish(ui.spawn(dialog())), cancelled_error);
  EXPECT_TRUE(ui.is_terminated());
}

INSTANTIATE_TEST_SUITE_P(Under, Hosted,
                         ::testing::Values(host_kind{"GLib", &make_glib_host},
                                           host_kind{"libuv", &make_libuv_host}),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace weft::testing::run_loop_tests
