// Each I/O call that is an arm, as the winner and as a loser of a select.

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <variant>

#include "io_support.hpp"

namespace weft::testing::io_tests::select_arms {
namespace {

/// One handle for each kind of arm, and its peer. None of them is ready.
struct subjects {
  explicit subjects(connection connected) : tcp(std::move(connected)) {
    udp_peer.connect(udp.local_endpoint());
    filling.resize(static_cast<std::size_t>(::fcntl(full.second.native_handle(), F_SETPIPE_SZ, 1)));
    EXPECT_EQ(::write(full.second.native_handle(), filling.data(), filling.size()),
              std::ssize(filling));
  }

  scratch_folder folder;
  connection tcp;
  tcp_listener tcp_door = tcp_listener::bind("127.0.0.1", 0);
  unix_listener unix_door = unix_listener::bind(folder / "door");
  descriptor caller;
  udp_socket udp = udp_socket::bind("127.0.0.1", 0);
  udp_socket udp_peer = udp_socket::bind("127.0.0.1", 0);
  std::pair<descriptor, descriptor> empty = descriptor::pipe();
  std::pair<descriptor, descriptor> full = descriptor::pipe();
  std::string filling;
  signal_set signals{SIGUSR1};
};

/// What outlives the handles.
struct contest {
  /// "lost", "not ready", or what `arm` gave. The rival goes first.
  template <class Arm>
  task<std::string> enter(Arm arm) {
    const auto chosen = co_await select_biased(rival.receive(), arm, only_if(hurry, sleep_for(0s)));
    if (chosen.index() == 1) co_return text_of(std::get<1>(chosen));
    co_return chosen.index() == 0 ? "lost" : "not ready";
  }

  std::string text_of(std::size_t size) const { return room.substr(0, size); }
  std::string text_of(const datagram& received) const { return text_of(received.size); }
  static std::string text_of(int signal) { return signal == SIGUSR1 ? "SIGUSR1" : "another"; }
  static std::string text_of(const handle& peer) { return peer.is_open() ? "peer" : "no peer"; }
  static std::string text_of(std::monostate) { return "ready"; }

  channel<int> rival{1};
  bool hurry = false;
  std::string room = std::string(16, '\0');
};

// These block, so the executor hears of nothing until the caller waits.

void await_arrival(const handle& target) {
  pollfd wanted{.fd = target.native_handle(), .events = POLLIN, .revents = 0};
  while (::poll(&wanted, 1, -1) != 1) ASSERT_EQ(errno, EINTR);
}

void say_hello(const handle& from, const handle& to) {
  ASSERT_EQ(::write(from.native_handle(), "hello", 5), 5);
  await_arrival(to);
}

void call(subjects& all, const handle& listener) {
  sockaddr_storage storage{};
  auto* const address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  ASSERT_EQ(::getsockname(listener.native_handle(), address, &size), 0);
  all.caller = descriptor::adopt(::socket(storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  ASSERT_EQ(::connect(all.caller.native_handle(), address, size), 0);
  await_arrival(listener);
}

void fill_pipe(subjects& all) { say_hello(all.empty.second, all.empty.first); }

void drain_pipe(subjects& all) {
  EXPECT_GT(::read(all.full.first.native_handle(), all.filling.data(), all.filling.size()), 0);
}

struct arm_kind {
  const char* name;
  task<std::string> (*enter)(contest&, subjects&);
  /// Enough for one win.
  void (*make_ready)(subjects&);
  const char* prize;
};

constexpr std::array<arm_kind, 8> kinds{{
    {"tcp accept", [](contest& in, subjects& all) { return in.enter(all.tcp_door.accept()); },
     [](subjects& all) { call(all, all.tcp_door); }, "peer"},
    {"unix accept", [](contest& in, subjects& all) { return in.enter(all.unix_door.accept()); },
     [](subjects& all) { call(all, all.unix_door); }, "peer"},
    {"socket",
     [](contest& in, subjects& all) { return in.enter(all.tcp.server.read_some(in.room)); },
     [](subjects& all) { say_hello(all.tcp.client, all.tcp.server); }, "hello"},
    {"pipe",
     [](contest& in, subjects& all) { return in.enter(all.empty.first.read_some(in.room)); },
     &fill_pipe, "hello"},
    {"datagram", [](contest& in, subjects& all) { return in.enter(all.udp.receive_from(in.room)); },
     [](subjects& all) { say_hello(all.udp_peer, all.udp); }, "hello"},
    {"readable",
     [](contest& in, subjects& all) { return in.enter(all.empty.first.wait_readable()); },
     &fill_pipe, "ready"},
    {"writable",
     [](contest& in, subjects& all) { return in.enter(all.full.second.wait_writable()); },
     &drain_pipe, "ready"},
    {"signal", [](contest& in, subjects& all) { return in.enter(all.signals.wait()); },
     [](subjects& /*all*/) { EXPECT_EQ(std::raise(SIGUSR1), 0); }, "SIGUSR1"},
}};

/// The steps of a scenario, for one kind of arm.
struct trial {
  trial(const arm_kind& kind, connection connected)
      : kind(kind), all(std::make_unique<subjects>(std::move(connected))) {}

  void ready_the_arm() const { kind.make_ready(*all); }
  void ready_the_rival() { EXPECT_TRUE(in.rival.try_send(0)); }

  task<> expect_at_once(const char* expected) {
    in.hurry = true;
    const std::string outcome = co_await kind.enter(in, *all);
    EXPECT_EQ(outcome, expected);
  }

  /// Calls `then` once the select waits.
  task<> expect_after(std::function<void()> then, const char* expected) {
    in.hurry = false;
    std::string outcome;
    const auto wait = [&]() -> task<> {
      outcome = co_await with_stop_token(kind.enter(in, *all), stop.get_token());
    };
    const auto act = [&]() -> task<> {
      then();
      co_return;
    };
    const failure seen = co_await failure_when(wait(), act());
    if (seen.kind == failure::cancelled) outcome = "cancelled";
    if (seen.code == std::errc::bad_file_descriptor) outcome = "closed";
    EXPECT_EQ(outcome, expected) << seen.what;
  }

  const arm_kind& kind;
  contest in;
  std::stop_source stop;
  std::unique_ptr<subjects> all;
};

task<> for_each_kind(task<> (*scenario)(trial&)) {
  for (const arm_kind& kind : kinds) {
    SCOPED_TRACE(kind.name);
    connection connected = co_await connect_on_loopback();
    trial each(kind, std::move(connected));
    co_await scenario(each);
  }
}

IO_TEST(SelectIoArm, WinsAtOnceIfItIsReady) {
  return for_each_kind([](trial& each) -> task<> {
    co_await each.expect_at_once("not ready");
    each.ready_the_arm();
    co_await each.expect_at_once(each.kind.prize);
  });
}

IO_TEST(SelectIoArm, WinsAfterWaiting) {
  return for_each_kind([](trial& each) {
    return each.expect_after([&] { each.ready_the_arm(); }, each.kind.prize);
  });
}

IO_TEST(SelectIoArm, HasNoEffectIfItIsReadyAndLoses) {
  return for_each_kind([](trial& each) -> task<> {
    each.ready_the_arm();
    each.ready_the_rival();
    co_await each.expect_at_once("lost");
    co_await each.expect_at_once(each.kind.prize);
  });
}

IO_TEST(SelectIoArm, HasNoEffectIfItLosesOnceTheKernelHasItReady) {
  return for_each_kind([](trial& each) -> task<> {
    const auto ready_both = [&] {
      each.ready_the_arm();
      each.ready_the_rival();
    };
    co_await each.expect_after(ready_both, "lost");
    co_await each.expect_at_once(each.kind.prize);
  });
}

IO_TEST(SelectIoArm, HasNoEffectIfTheSelectIsCancelled) {
  return for_each_kind([](trial& each) -> task<> {
    const auto cancel = [&] {
      each.stop.request_stop();
      each.ready_the_arm();
    };
    co_await each.expect_after(cancel, "cancelled");
    co_await each.expect_at_once(each.kind.prize);
  });
}

IO_TEST(SelectIoArm, MayBeDestroyedByWhoeverHasJustMadeAnotherWin) {
  return for_each_kind([](trial& each) {
    const auto win_and_destroy = [&] {
      each.ready_the_rival();
      each.all.reset();
    };
    return each.expect_after(win_and_destroy, "lost");
  });
}

IO_TEST(SelectIoArm, FailsIfItsHandleIsDestroyedDuringTheWait) {
  return for_each_kind(
      [](trial& each) { return each.expect_after([&] { each.all.reset(); }, "closed"); });
}

}  // namespace
}  // namespace weft::testing::io_tests::select_arms
