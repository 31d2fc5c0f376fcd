// Waiting for a descriptor that is only borrowed.

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <string>

#include "io_support.hpp"

namespace weft::testing::io_tests::readiness {
namespace {

/// Two blocking sockets of another library.
struct foreign_pair {
  foreign_pair() {
    std::array<int, 2> ends{};
    EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
    near = ends[0];
    far = ends[1];
  }
  foreign_pair(const foreign_pair&) = delete;
  foreign_pair& operator=(const foreign_pair&) = delete;
  ~foreign_pair() {
    if (near >= 0) ::close(near);
    if (far >= 0) ::close(far);
  }

  void make_readable() const { EXPECT_EQ(::write(far, "x", 1), 1); }
  /// Closes what `near` stands for, and gives its number to that of `other`.
  void replace_by(const foreign_pair& other) const { EXPECT_EQ(::dup2(other.near, near), near); }

  int near;
  int far;
};

template <class Action>
task<> doing(Action action) {
  action();
  co_return;
}

IO_TEST(Borrowed, WakesEveryWaiterAndTakesNothing) {
  const foreign_pair ends;
  const int flags = ::fcntl(ends.near, F_GETFL);
  const auto write_later = [&]() -> task<> {
    co_await settle();
    EXPECT_EQ(::fcntl(ends.near, F_GETFL), flags);
    EXPECT_EQ(::fcntl(ends.near, F_GETFD), 0);
    ends.make_readable();
  };
  co_await when_all(wait_readable(ends.near), wait_readable(ends.near), write_later());
  co_await wait_readable(ends.near);
  char byte = 0;
  EXPECT_EQ(::recv(ends.near, &byte, 1, MSG_DONTWAIT), 1);
}

IO_TEST(Borrowed, IsWritableOnceThereIsRoom) {
  const foreign_pair ends;
  std::string block(4096, 'x');
  while (::send(ends.near, block.data(), block.size(), MSG_DONTWAIT) > 0) {
  }
  const failure full = co_await failure_of(with_timeout(wait_writable(ends.near), 1ms));
  EXPECT_EQ(full.kind, failure::timeout);
  const auto drain = [&] {
    while (::recv(ends.far, block.data(), block.size(), MSG_DONTWAIT) > 0) {
    }
  };
  const failure drained = co_await failure_when(wait_writable(ends.near), doing(drain));
  EXPECT_EQ(drained.kind, failure::none);
}

IO_TEST(Borrowed, AHangUpCounts) {
  foreign_pair ends;
  const auto hang_up = [&] { ::close(std::exchange(ends.far, -1)); };
  const failure ended = co_await failure_when(wait_readable(ends.near), doing(hang_up));
  EXPECT_EQ(ended.kind, failure::none);
}

IO_TEST(Borrowed, ARegularFileIsAlwaysReady) {
  const scratch_folder folder;
  const file opened = co_await file::open(folder / "empty", file_mode::write);
  const auto chosen = co_await select(wait_readable(opened.native_handle()), sleep_for(1h));
  EXPECT_EQ(chosen.index(), 0U);
}

IO_TEST(Borrowed, ANumberThatIsNotOpenIsAnErrorThatNamesIt) {
  for (const int fd : {-1, 1'000'000'000}) {
    const failure ended = co_await failure_of(wait_writable(fd));
    EXPECT_EQ(ended.code, std::errc::bad_file_descriptor);
    EXPECT_THAT(ended.what, HasSubstr("wait_writable descriptor " + std::to_string(fd)));
  }
}

IO_TEST(Borrowed, IsAnArmOfSelect) {
  const foreign_pair quiet;
  const foreign_pair busy;
  const auto choose = [&]() -> task<> {
    const auto chosen = co_await select(wait_readable(quiet.near), wait_readable(busy.near));
    EXPECT_EQ(chosen.index(), 1U);
  };
  const failure ended = co_await failure_when(choose(), doing([&] { busy.make_readable(); }));
  EXPECT_EQ(ended.kind, failure::none);
}

IO_TEST(Borrowed, ItsOwnersCloseReachesThePeerWhileItWaits) {
  foreign_pair ends;
  std::stop_source stop;
  const auto close_and_cancel = [&] {
    ::close(std::exchange(ends.near, -1));
    char byte = 0;
    EXPECT_EQ(::recv(ends.far, &byte, 1, MSG_DONTWAIT), 0);
    stop.request_stop();
  };
  const failure ended = co_await failure_when(
      with_stop_token(wait_readable(ends.near), stop.get_token()), doing(close_and_cancel));
  EXPECT_EQ(ended.kind, failure::cancelled);
}

IO_TEST(ReusedNumber, ServesTheNewWaitAndFailsTheOld) {
  const foreign_pair old;
  const foreign_pair fresh;
  const auto reuse = [&]() -> task<> {
    old.replace_by(fresh);
    const failure ended =
        co_await failure_when(wait_readable(old.near), doing([&] { fresh.make_readable(); }));
    EXPECT_EQ(ended.kind, failure::none);
  };
  const failure ended = co_await failure_when(wait_readable(old.near), reuse());
  EXPECT_EQ(ended.code, std::errc::bad_file_descriptor);
}

IO_TEST(ReusedNumber, IsNoErrorOfAWaitThatWasCancelledFirst) {
  const foreign_pair old;
  const foreign_pair fresh;
  std::stop_source stop;
  const auto reuse = [&]() -> task<> {
    stop.request_stop();  // On a ring this only posts the request.
    old.replace_by(fresh);
    co_await when_any(wait_readable(old.near), settle());
  };
  const failure ended =
      co_await failure_when(with_stop_token(wait_readable(old.near), stop.get_token()), reuse());
  EXPECT_EQ(ended.kind, failure::cancelled);
}

IO_TEST(ReusedNumber, IgnoresTheOldFileThatADuplicateKeepsOpen) {
  const foreign_pair old;
  const foreign_pair fresh;
  const descriptor duplicate = descriptor::duplicate(old.near);
  co_await when_any(wait_readable(old.near), settle());
  old.replace_by(fresh);

  bool was_sent = false;
  const auto send_to_each = [&]() -> task<> {
    old.make_readable();
    co_await settle();
    was_sent = true;
    fresh.make_readable();
  };
  const auto wait_for_fresh = [&]() -> task<> {
    co_await wait_readable(old.near);
    EXPECT_TRUE(was_sent);
  };
  const failure ended = co_await failure_when(wait_for_fresh(), send_to_each());
  EXPECT_EQ(ended.kind, failure::none);
}

IO_TEST(ReusedNumber, TellsApartFilesThatShareAnInode) {
  descriptor old = descriptor::adopt(::eventfd(0, 0));
  const descriptor fresh = descriptor::adopt(::eventfd(1, 0));
  const descriptor number = descriptor::duplicate(old.native_handle());
  const auto reuse = [&] {
    ::dup2(fresh.native_handle(), number.native_handle());
    ::eventfd_write(old.native_handle(), 1);
  };
  const failure ended = co_await failure_when(wait_readable(number.native_handle()), doing(reuse));
  EXPECT_EQ(ended.code, std::errc::bad_file_descriptor);
}

// There another thread registers the wait, perhaps only once the number has changed hands.
TEST(ReusedNumber, NeverPassesForTheOldFileOnAThreadPool) {
  thread_pool pool({.core_threads = 1});
  for (int round = 0; round < 200; ++round) {
    const foreign_pair old;
    const foreign_pair fresh;
    const auto reuse = [&]() -> task<> {
      old.replace_by(fresh);
      co_await when_all(wait_readable(old.near), doing([&] { fresh.make_readable(); }));
    };
    const auto both = pool.spawn(when_all(failure_of(wait_readable(old.near)), reuse())).get();
    ASSERT_EQ(std::get<0>(both).code, std::errc::bad_file_descriptor) << "round " << round;
  }
}

}  // namespace
}  // namespace weft::testing::io_tests::readiness
