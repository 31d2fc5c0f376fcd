#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "io_support.hpp"
#include "support/captured.hpp"
#include "support/child.hpp"
#include "support/descriptor_limit.hpp"
#include "support/process.hpp"

namespace weft::testing::io_tests::copying {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using socket_pair = std::pair<unix_stream, unix_stream>;

/// Enough for a file, and for a socket's backlog, to be copied in the kernel.
constexpr std::size_t large = 1'500'001;
constexpr std::size_t backlog = 300'000;

std::string_view some_bytes(std::size_t size) {
  static const std::string all = pattern(large);
  return std::string_view(all).substr(0, size);
}

std::string contents_of(const fs::path& path) {
  std::ostringstream all;
  all << std::ifstream(path).rdbuf();
  return all.str();
}

task<file> file_holding(fs::path path, std::string_view bytes, file_mode mode = file_mode::read) {
  std::ofstream(path) << bytes;
  return file::open(path, mode);
}

/// The bytes wait to be read from `first`.
socket_pair pair_holding(std::string_view bytes) {
  socket_pair ends = unix_stream::pair();
  ends.second.set_send_buffer_size(backlog);
  EXPECT_EQ(::write(ends.second.native_handle(), bytes.data(), bytes.size()), std::ssize(bytes));
  return ends;
}

std::size_t unread_in(const handle& socket) {
  int count = 0;
  EXPECT_EQ(::ioctl(socket.native_handle(), FIONREAD, &count), 0);
  return static_cast<std::size_t>(count);
}

std::size_t offset_of(const file& open) {
  return static_cast<std::size_t>(::lseek(open.native_handle(), 0, SEEK_CUR));
}

task<> wait_until_readable(const handle& socket) {
  descriptor watched = descriptor::duplicate(socket.native_handle());
  co_await watched.wait_readable();
}

/// A user's own sink, which never waits.
struct collector {
  task<std::size_t> write_some(const_buffer buffer) {
    if (taken.size() == capacity) throw std::length_error("full");
    const std::size_t size = std::min({buffer.bytes().size(), capacity - taken.size(), step});
    taken.resize(taken.size() + size);
    std::memcpy(&taken[taken.size() - size], buffer.bytes().data(), size);
    co_return size;
  }

  std::string taken;
  std::size_t capacity = large;
  std::size_t step = 5000;
};

// NOLINTBEGIN(readability-convert-member-functions-to-static): streams have members.
struct endless {
  task<std::size_t> read_some(mutable_buffer /*buffer*/) { co_return 1; }
  task<std::size_t> write_some(const_buffer /*buffer*/) { co_return 1; }
};
// NOLINTEND(readability-convert-member-functions-to-static)

enum class medium : std::uint8_t { tcp, local, adopted, pipe, file, appended };

/// What is written to `in` can be read from `out`. Both must be used at once unless it is a file.
struct conduit {
  any_stream in;
  any_stream out;
  bool is_file = false;
};

task<conduit> new_conduit(medium kind, fs::path path) {
  conduit made;
  if (kind == medium::tcp) {
    connection link = co_await connect_on_loopback();
    made.in = std::move(link.client);
    made.out = std::move(link.server);
  } else if (kind == medium::local) {
    std::tie(made.in, made.out) = unix_stream::pair();
  } else if (kind == medium::adopted) {
    std::array<int, 2> blocking{};
    EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM, 0, blocking.data()), 0);
    made.in = unix_stream::adopt(blocking[0]);
    made.out = unix_stream::adopt(blocking[1]);
  } else if (kind == medium::pipe) {
    std::tie(made.out, made.in) = descriptor::pipe();
  } else {
    const file_mode mode = kind == medium::file ? file_mode::write : file_mode::append;
    file in = co_await file_holding(path, "", mode);
    file out = co_await file::open(path);
    made.in = std::move(in);
    made.out = std::move(out);
    made.is_file = true;
  }
  co_return made;
}

task<> send_and_close(any_stream& sink, std::string_view bytes) {
  co_await sink.write_all(bytes);
  co_await sink.close();
}

task<> copy_in_two_parts(any_stream& source, any_stream& sink, std::size_t first, std::size_t all) {
  co_await copy_exactly(source, sink, first);
  const std::uint64_t rest = co_await io::copy(source, sink);
  EXPECT_EQ(rest, all - first);
  co_await sink.close();
}

task<> receive_all(any_stream& source, std::string& received) {
  std::vector<char> room(100'000);
  for (std::size_t size = 1; size != 0; received.append(room.data(), size)) {
    size = co_await source.read_some(room);
  }
}

task<> expect_faithful_copy(medium from, medium to, std::size_t size, std::size_t first) {
  const scratch_folder folder;
  conduit source = co_await new_conduit(from, folder / "source");
  conduit sink = co_await new_conduit(to, folder / "sink");
  std::string received;
  std::vector<task<>> at_once;
  if (source.is_file) {
    co_await send_and_close(source.in, some_bytes(size));
  } else {
    at_once.push_back(send_and_close(source.in, some_bytes(size)));
  }
  at_once.push_back(copy_in_two_parts(source.out, sink.in, first, size));
  if (!sink.is_file) at_once.push_back(receive_all(sink.out, received));
  co_await when_all(at_once);
  if (sink.is_file) co_await receive_all(sink.out, received);
  EXPECT_TRUE(received == some_bytes(size))
      << static_cast<int>(from) << " to " << static_cast<int>(to) << ": " << first << ", " << size;
}

task<> expect_every_pair_faithful() {
  constexpr std::array all{medium::tcp,  medium::local, medium::adopted,
                           medium::pipe, medium::file,  medium::appended};
  std::minstd_rand random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp): to be repeatable.
  for (const medium from : all) {
    for (const medium to : all) {
      for (const std::size_t size : {std::size_t{0}, random() % 20'000, large}) {
        co_await expect_faithful_copy(from, to, size, random() % (size + 1));
      }
    }
  }
}

TEST(Copy, GivesTheSameBytesBetweenAllKindsOfStream) {
  run_test(expect_every_pair_faithful);
  work_stealing_pool stealing({.threads = 2});
  stealing.spawn(expect_every_pair_faithful()).get();
  thread_pool threads({.core_threads = 2, .max_threads = 2});
  threads.spawn(expect_every_pair_faithful()).get();
}

/// Makes the calls that copy within the kernel fail with `error`, on this thread and later ones.
void deny_kernel_copies(unsigned error) {
  for (const unsigned call : {SYS_splice, SYS_sendfile, SYS_copy_file_range}) deny(call, error);
}

TEST(Copy, GoesThePlainWayWhereTheKernelRefuses) {
  for (const unsigned error : {ENOSYS, EXDEV}) {
    expect_in_child([error] {
      deny_kernel_copies(error);
      sync_wait(expect_faithful_copy(medium::file, medium::file, large, 1));
      sync_wait(expect_faithful_copy(medium::file, medium::tcp, large, 1));
      sync_wait(expect_faithful_copy(medium::local, medium::tcp, large, 1));
    });
  }
}

task<> expect_errors_of_kernel_copies() {
  const scratch_folder folder;
  file source = co_await file_holding(folder / "source", some_bytes(large));
  file target = co_await file::open(folder / "target", file_mode::write);
  connection link = co_await connect_on_loopback();
  link.client.set_send_buffer_size(backlog);
  failure failed = co_await failure_of(io::copy(source, target));
  EXPECT_THAT(failed.what, HasSubstr("target: Connection timed out"));
  failed = co_await failure_of(io::copy(source, link.client));
  EXPECT_THAT(failed.what, HasSubstr("write 127.0.0.1"));
  socket_pair from = pair_holding(some_bytes(backlog));
  failed = co_await failure_of(io::copy(from.first, link.client));
  EXPECT_THAT(failed.what, HasSubstr("read a socket pair after"));
  EXPECT_EQ(failed.code, std::errc::timed_out);
}

TEST(Copy, KeepsBulkDataInTheKernelAndReportsItsErrors) {
  expect_in_child([] {
    deny_kernel_copies(ETIMEDOUT);
    sync_wait(expect_errors_of_kernel_copies());
  });
}

IO_TEST(Copy, MovesFileOffsetsAsReadsAndWritesWould) {
  const scratch_folder folder;
  file source = co_await file_holding(folder / "source", some_bytes(large));
  // Another file system, where there is one. The file has no name.
  const int in_memory = ::open("/dev/shm", O_TMPFILE | O_RDWR, 0600);
  const fs::path across = "/proc/self/fd/" + std::to_string(in_memory);
  for (const fs::path& path : {folder / "target", in_memory >= 0 ? across : folder / "other"}) {
    file target = co_await file::open(path, file_mode::write);
    co_await target.write_all("head");
    EXPECT_EQ(::lseek(source.native_handle(), 10, SEEK_SET), 10);
    co_await copy_exactly(source, target, large - 20);
    co_await target.write_all("tail");
    EXPECT_EQ(offset_of(source), large - 10);
    EXPECT_TRUE(contents_of(path) ==
                "head" + std::string(some_bytes(large - 10).substr(10)) + "tail");
  }
  ::close(in_memory);
}

IO_TEST(Copy, ReadsFilesWhoseSizeSaysNothing) {
  const scratch_folder folder;
  for (const char* path : {"/proc/version", "/sys/devices/system/cpu/possible", "/dev/null"}) {
    if (!fs::exists(path)) continue;
    file source = co_await file::open(path);
    file target = co_await file::open(folder / "target", file_mode::write);
    co_await io::copy(source, target);
    EXPECT_EQ(contents_of(folder / "target"), contents_of(path));
  }
}

IO_TEST(Copy, LetsAFileThatIsOpenForWritingBeReusedAtOnce) {
  const scratch_folder folder;
  file spool = co_await file_holding(folder / "spool", some_bytes(large), file_mode::read_write);
  socket_pair ends = unix_stream::pair();
  // The last byte is still in the socket when the file changes.
  co_await when_all(io::copy(spool, ends.first), read_text(ends.second, large - 1));
  co_await spool.write_all_at(large - 1, "!");
  const std::string last = co_await read_text(ends.second, 1);
  EXPECT_EQ(last, some_bytes(large).substr(large - 1));
}

IO_TEST(Copy, RefusesAFileOrAPipeThatWouldFeedItself) {
  const scratch_folder folder;
  file both = co_await file_holding(folder / "a", "abc", file_mode::read_write);
  fs::create_hard_link(folder / "a", folder / "b");
  file alias = co_await file::open(folder / "b", file_mode::append);
  std::pair<descriptor, descriptor> pipe = descriptor::pipe();
  std::array copies{io::copy(both, both), io::copy(both, alias), io::copy(pipe.first, pipe.second)};
  for (task<std::uint64_t>& each : copies) {
    const failure refused = co_await failure_of(std::move(each));
    EXPECT_THAT(refused.what, HasSubstr("they are the same file"));
  }
  EXPECT_EQ(contents_of(folder / "a"), "abc");
}

IO_TEST(Copy, EchoesOnOneSocketAndLeavesItOpen) {
  connection link = co_await connect_on_loopback();
  const auto send = [&]() -> task<> {
    co_await link.client.write_all(some_bytes(large));
    link.client.shutdown_write();
  };
  const auto all =
      co_await when_all(io::copy(link.server, link.server), read_text(link.client, large), send());
  EXPECT_EQ(std::get<0>(all), large);
  EXPECT_TRUE(std::get<1>(all) == some_bytes(large));
  co_await link.server.write_all("bye");
}

IO_TEST(Copy, GoesPastUrgentData) {
  connection from = co_await connect_on_loopback();
  socket_pair to = unix_stream::pair();
  const auto send = [&]() -> task<> {
    co_await from.client.write_all(some_bytes(large / 2));
    while (::send(from.client.native_handle(), "!", 1, MSG_OOB) != 1) co_await yield();
    co_await write_and_close(from.client, some_bytes(large).substr(large / 2));
  };
  const auto all =
      co_await when_all(io::copy(from.server, to.first), read_text(to.second, large), send());
  EXPECT_TRUE(std::get<1>(all) == some_bytes(large));
}

IO_TEST(Copy, TakesABodyFromABufferedReaderIntoAUsersSink) {
  socket_pair ends = pair_holding("4\nbodynext\nend");
  ends.second.shutdown_write();
  buffered_reader reader(ends.first);
  collector body;
  co_await reader.read_line();
  co_await copy_exactly(reader, body, 4);
  EXPECT_EQ(body.taken, "body");
  const std::optional<std::string> line = co_await reader.read_line();
  EXPECT_EQ(line, "next");
  const failure early = co_await failure_of(copy_exactly(reader, body, 4));
  EXPECT_EQ(early.code, errc::end_of_stream);
  EXPECT_EQ(early.bytes, 3U);
  EXPECT_EQ(body.taken, "bodyend");
}

IO_TEST(Copy, RefusesAnEndThatCannotServe) {
  socket_pair ends = pair_holding("x");
  collector write_only;
  failure refused = co_await failure_of(io::copy(write_only, ends.first));
  EXPECT_EQ(refused.code, std::errc::operation_not_supported);
  refused = co_await failure_of(io::copy(ends.first, tcp_stream()));
  EXPECT_EQ(refused.code, std::errc::bad_file_descriptor);
  refused = co_await failure_of(io::copy(any_stream(), ends.first));
  EXPECT_EQ(refused.code, std::errc::bad_file_descriptor);
  EXPECT_EQ(unread_in(ends.first), 1U);
}

IO_TEST(Copy, HoldsOneSideOfEachEnd) {
  socket_pair from = unix_stream::pair();
  socket_pair to = pair_holding("x");
  const auto meanwhile = [&]() -> task<> {
    const failure reading = co_await failure_of(read_text(from.first, 1));
    const failure writing = co_await failure_of(to.first.write_all("x"));
    EXPECT_EQ(reading.kind, failure::logic);
    EXPECT_EQ(writing.kind, failure::logic);
    co_await from.first.write_all("x");
    co_await read_text(to.first, 1);
    from.second.shutdown_write();
  };
  const failure ended = co_await failure_when(io::copy(from.first, to.first), meanwhile());
  EXPECT_EQ(ended.kind, failure::none);
}

IO_TEST(Copy, IsAbortedByClosingEitherEndWhicheverItWaitsFor) {
  for (const std::size_t size : {std::size_t{3}, backlog}) {
    for (const bool closes_source : {true, false}) {
      socket_pair from = pair_holding(some_bytes(size));
      std::pair<descriptor, descriptor> to = descriptor::pipe();
      task<> closing = closes_source ? from.first.close() : to.second.close();
      const auto close_once_begun = [&]() -> task<> {
        co_await to.first.wait_readable();
        co_await closing;
      };
      const failure aborted =
          co_await failure_when(io::copy(from.first, to.second), close_once_begun());
      EXPECT_EQ(aborted.code, std::errc::bad_file_descriptor);
      EXPECT_THAT(aborted.what, HasSubstr(closes_source ? "read a socket pair" : "write a pipe"));
      EXPECT_EQ(aborted.bytes, unread_in(to.first));
    }
  }
}

IO_TEST(Copy, IsAbortedByClosingAUsersSink) {
  socket_pair from = unix_stream::pair();
  any_stream sink = collector();
  const failure aborted = co_await failure_when(io::copy(from.first, sink), sink.close());
  EXPECT_EQ(aborted.code, std::errc::bad_file_descriptor);
}

IO_TEST(Copy, NamesASinkWhoseReaderIsGoneAndRaisesNoSignal) {
  const scratch_folder folder;
  file on_disk = co_await file_holding(folder / "source", some_bytes(large));
  socket_pair from = pair_holding(some_bytes(backlog));
  std::array<any_stream, 2> sources{on_disk, from.first};
  for (any_stream& source : sources) {
    socket_pair to = unix_stream::pair();
    to.first.set_send_buffer_size(4096);
    const auto hang_up = [&]() -> task<> {
      co_await read_text(to.second, 200'000);
      co_await to.second.close();
    };
    const failure broken = co_await failure_when(io::copy(source, to.first), hang_up());
    EXPECT_THAT(broken.what, HasSubstr("write a socket pair after"));
    EXPECT_GE(broken.bytes, 200'000U);
    if (&source == sources.data()) {
      EXPECT_EQ(offset_of(on_disk), broken.bytes);
    } else {
      const std::size_t lost = backlog - broken.bytes - unread_in(from.first);
      EXPECT_THAT(broken.what, HasSubstr("(" + std::to_string(lost) + " bytes were read but not"));
    }
  }
}

IO_TEST(Copy, TakesNoResetForTheEnd) {
  connection from = co_await connect_on_loopback();
  socket_pair to = unix_stream::pair();
  const auto send_and_reset = [&]() -> task<> {
    co_await when_all(from.client.write_all(some_bytes(large)), read_text(to.second, large));
    from.client.abort();
  };
  const failure reset = co_await failure_when(io::copy(from.server, to.first), send_and_reset());
  EXPECT_EQ(reset.code, std::errc::connection_reset);
  EXPECT_THAT(reset.what, HasSubstr("read 127.0.0.1"));
  EXPECT_EQ(reset.bytes, large);
}

IO_TEST(Copy, NeedsNoSpareDescriptorAndKeepsNoneWhileIdle) {
  for (const bool is_short_of_them : {false, true}) {
    socket_pair from = pair_holding(some_bytes(backlog));
    socket_pair to = unix_stream::pair();
    to.first.set_send_buffer_size(4096);
    co_await wait_until_readable(from.first);
    const int usual = descriptor_count();
    std::optional<descriptor_limit> limit;
    if (is_short_of_them) limit.emplace();
    const auto receive = [&]() -> task<> {
      const std::string received = co_await read_text(to.second, backlog);
      EXPECT_TRUE(received == some_bytes(backlog));
      limit.reset();
      co_await settle();
      EXPECT_EQ(descriptor_count(), usual);
      from.second.shutdown_write();
    };
    co_await when_all(io::copy(from.first, to.first), receive());
  }
}

TEST(Copy, TakesTurnsWhenNeitherEndEverWaits) {
  work_stealing_pool pool({.threads = 1, .on_error = [](const std::exception_ptr&) {}});
  const auto spin = [] { return failure_of(with_timeout(io::copy(endless(), endless()), 1ms)); };
  EXPECT_EQ(pool.spawn(spin()).get().kind, failure::timeout);
}

/// Timeouts in virtual time, which come once the copy can get no further.
class StalledCopy : public ::testing::Test {
 protected:
  failure time_out(any_stream source, any_stream sink) {
    return loop.block_on(
        failure_of(with_timeout(io::copy(std::move(source), std::move(sink)), 1s)));
  }

  scratch_folder folder;
  socket_pair to = unix_stream::pair();
  captured_errors errors;
  test_executor loop{{.on_error = errors.handler()}};
};

TEST_F(StalledCopy, LosesNothingWhileItWaitsForTheSource) {
  socket_pair from = pair_holding("abc");
  const failure late = time_out(from.first, to.first);
  EXPECT_EQ(late.kind, failure::timeout);
  EXPECT_EQ(late.bytes, 3U);
  EXPECT_THAT(errors.lines(), IsEmpty());
}

TEST_F(StalledCopy, LeavesAFileAfterTheLastByteWritten) {
  for (const file_mode mode : {file_mode::read, file_mode::read_write}) {
    to = unix_stream::pair();
    file source = loop.block_on(file_holding(folder / "source", some_bytes(large), mode));
    const failure late = time_out(source, to.first);
    EXPECT_EQ(late.kind, failure::timeout);
    EXPECT_EQ(late.bytes, unread_in(to.second));
    EXPECT_EQ(late.bytes, offset_of(source));
  }
  EXPECT_THAT(errors.lines(), IsEmpty());
}

TEST_F(StalledCopy, ReportsWhatItTookFromASocketAndCouldNotWrite) {
  socket_pair from = pair_holding(some_bytes(backlog));
  to.first.set_send_buffer_size(4096);
  const failure late = time_out(from.first, to.first);
  EXPECT_EQ(late.bytes, unread_in(to.second));
  const std::size_t lost = backlog - late.bytes - unread_in(from.first);
  EXPECT_THAT(errors.lines(),
              ElementsAre(HasSubstr("copy a socket pair to a socket pair (" + std::to_string(lost) +
                                    " bytes were read but not written)")));
}

TEST_F(StalledCopy, PassesAUsersExceptionOnAndReportsTheLoss) {
  socket_pair from = pair_holding("abcdef");
  collector small;
  small.capacity = 2;
  EXPECT_THROW(loop.block_on(io::copy(from.first, small)), std::length_error);
  EXPECT_THAT(errors.lines(),
              ElementsAre(HasSubstr("(4 bytes were read but not written) after 2")));
}

}  // namespace
}  // namespace weft::testing::io_tests::copying
