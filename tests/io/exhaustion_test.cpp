// A process that has run out of descriptors, threads or room, and connections that fail while
// queued.

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <vector>

#include "io_support.hpp"
#include "support/captured.hpp"
#include "support/child.hpp"
#include "support/descriptor_limit.hpp"
#include "support/gate.hpp"

namespace weft::testing::io_tests::exhaustion {
namespace {

/// What the next calls of `accept4` on this thread fail with, last first.
thread_local std::vector<int>* accept_errors = nullptr;
/// Unless it is zero, what they all fail with.
thread_local int lasting_accept_error = 0;

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int accept4(int fd, sockaddr* peer, socklen_t* length, int flags) {
  if (lasting_accept_error != 0) {
    errno = lasting_accept_error;
    return -1;
  }
  if (accept_errors == nullptr || accept_errors->empty()) {
    return static_cast<int>(::syscall(SYS_accept4, fd, peer, length, flags));
  }
  errno = accept_errors->back();
  accept_errors->pop_back();
  return -1;
}

namespace {

IO_TEST(Accept, SkipsEveryErrorOfAQueuedConnection) {
  std::vector<int> errors{ECONNABORTED, ENETDOWN,     EPROTO,     ENOPROTOOPT, EHOSTDOWN,
                          ENONET,       EHOSTUNREACH, EOPNOTSUPP, ENETUNREACH, EINTR};
  errors.resize(200, EOPNOTSUPP);
  accept_errors = &errors;
  const connection ends = co_await connect_on_loopback();
  accept_errors = nullptr;
  EXPECT_TRUE(ends.server.is_open());
  EXPECT_TRUE(errors.empty());
}

IO_TEST(Accept, AnErrorThatStaysDoesNotKeepATimeoutFromEndingIt) {
  tcp_listener listener = tcp_listener::bind("127.0.0.1", 0);
  const tcp_stream client = co_await tcp_stream::connect(listener.local_endpoint());
  lasting_accept_error = EOPNOTSUPP;
  const failure seen = co_await failure_of(with_timeout(listener.accept(), 5ms));
  lasting_accept_error = 0;
  EXPECT_EQ(seen.kind, failure::timeout);
}

task<> greet(tcp_stream peer) { co_await peer.write_all("hi"); }

TEST(NoDescriptors, ServeBacksOffAtItsFirstCallAndRecovers) {
  tcp_listener listener = tcp_listener::bind("127.0.0.1", 0);
  tcp_stream client = sync_wait(tcp_stream::connect(listener.local_endpoint()));
  const captured_log log;
  work_stealing_pool pool({.threads = 2});
  {
    const descriptor_limit shortage;
    pool.spawn(serve(listener, greet));
    EXPECT_THAT(log.wait_for(2), ::testing::Each(HasSubstr("Too many open files")));
  }
  EXPECT_EQ(sync_wait(read_to_end(client)), "hi");
}

TEST(NoDescriptors, AWorkerWithoutAReactorUsesAnothers) {
  auto ends = unix_stream::pair();
  gate has_reactor;
  gate other_is_done;
  work_stealing_pool pool({.threads = 2});
  pool.execute([&] {
    static_cast<void>(current_backend());
    has_reactor.open();
    other_is_done.wait();
  });
  has_reactor.wait();
  const descriptor_limit shortage;
  const auto echo = [&]() -> task<std::string> {
    auto both = co_await when_all(read_text(ends.first, 2), ends.second.write_all("hi"));
    co_return std::get<0>(both);
  };
  future<std::string> received = pool.submit(echo);
  received.wait();
  other_is_done.open();
  EXPECT_EQ(received.get(), "hi");
}

TEST(NoDescriptors, IsNotTakenForAnUnknownHost) {
  expect_in_child([] {
    work_stealing_pool pool({.threads = 1});
    pool.submit(&current_backend).get();
    const descriptor_limit shortage;
    for (const char* const host : {"localhost", "fe80::1%lo"}) {
      EXPECT_EQ(pool.spawn(failure_of(resolve(host, 80))).get().code,
                std::errc::too_many_files_open)
          << host;
    }
  });
}

task<> use_the_number_of_standard_input(const std::filesystem::path& path) {
  tcp_listener listener = tcp_listener::bind("127.0.0.1", 0);
  tcp_stream client = co_await tcp_stream::connect(listener.local_endpoint());
  co_await client.write_all("hi");
  ::close(STDIN_FILENO);
  {
    const descriptor_limit shortage;
    const failure accepted = co_await failure_of(listener.accept());
    EXPECT_EQ(accepted.code, std::errc::too_many_files_open);
    const failure opened = co_await failure_of(file::open(path, file_mode::create_new));
    EXPECT_EQ(opened.code, std::errc::too_many_files_open);
  }
  EXPECT_FALSE(std::filesystem::exists(path));
  tcp_stream server = co_await listener.accept();
  EXPECT_GT(server.native_handle(), STDERR_FILENO);
  const std::string received = co_await read_text(server, 2);
  EXPECT_EQ(received, "hi");
}

TEST(NoDescriptors, ButThatOfAStandardStreamLosesNoConnectionAndMakesNoFile) {
  expect_in_child([] {
    const scratch_folder folder;
    sync_wait(use_the_number_of_standard_input(folder / "new"));
  });
}

TEST(NoRoomInAFile, IsReportedAndOverwritesNothing) {
  expect_in_child([] {
    const scratch_folder folder;
    const std::string text = pattern(100'000);
    const rlimit size{65'536, 65'536};
    ::setrlimit(RLIMIT_FSIZE, &size);
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
    file log = sync_wait(file::open(folder / "log", file_mode::write));
    EXPECT_EQ(sync_wait(failure_of(log.write_all(text))).code, std::errc::file_too_large);
    EXPECT_EQ(::lseek(log.native_handle(), 0, SEEK_CUR), 65'536);
    file written = sync_wait(file::open(folder / "log"));
    EXPECT_TRUE(sync_wait(read_to_end(written)) == text.substr(0, 65'536));
  });
}

task<> sync_and_close(file& log) {
  const failure seen = co_await failure_of(log.sync());
  EXPECT_EQ(seen.code, std::errc::resource_unavailable_try_again);
  EXPECT_THAT(seen.what, HasSubstr("cannot start thread"));
  const int fd = log.native_handle();
  co_await log.close();
  EXPECT_EQ(::fcntl(fd, F_GETFD), -1);
}

TEST(NoThreads, AFileOperationSaysSoAndCloseStillCloses) {
  const scratch_folder folder;
  expect_in_child([&] {
    file log = file::adopt(::open((folder / "log").c_str(), O_WRONLY | O_CREAT, 0600));
    std::filesystem::remove_all(folder / "");
    constexpr uid_t nobody = 65'534;  // The limit does not bind root.
    const rlimit none{0, 0};
    if (::geteuid() == 0) {
      ASSERT_EQ(::setuid(nobody), 0);
    }
    ASSERT_EQ(::setrlimit(RLIMIT_NPROC, &none), 0);
    sync_wait(sync_and_close(log));
  });
}

}  // namespace
}  // namespace weft::testing::io_tests::exhaustion
