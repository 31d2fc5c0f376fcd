#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <sstream>
#include <vector>

#include "io_support.hpp"

namespace weft::testing::io_tests::files {
namespace {

std::string contents_of(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

IO_TEST(File, WritesAndReadsInSequence) {
  const scratch_folder folder;
  const std::string body = pattern(300'000);
  file out = co_await file::open(folder / "a", file_mode::write);
  co_await out.write_all("head");
  co_await out.write_all(body, "tail");
  co_await out.sync();
  co_await out.sync_data();
  const std::int64_t size = co_await out.size();
  EXPECT_EQ(size, 300'008);
  co_await out.close();
  EXPECT_TRUE(contents_of(folder / "a") == "head" + body + "tail");

  file in = co_await file::open(folder / "a");
  const std::string head = co_await read_text(in, 4);
  const std::string rest = co_await read_to_end(in);
  EXPECT_EQ(head, "head");
  EXPECT_TRUE(rest == body + "tail");
}

IO_TEST(File, OffsetsWorkAtOnceAndBeyondFourGibibytesAndLeaveThePositionAlone) {
  const scratch_folder folder;
  constexpr std::int64_t far = std::int64_t{5} << 30U;
  file data = co_await file::open(folder / "a", file_mode::read_write);
  co_await when_all(data.write_all_at(far, "far"), data.write_all_at(0, "near"));
  std::string room(3, '-');
  co_await data.read_exactly_at(far, room);
  EXPECT_EQ(room, "far");
  const std::size_t past_the_end = co_await data.read_some_at(far + 3, room);
  EXPECT_EQ(past_the_end, 0U);
  const failure seen = co_await failure_of(data.read_exactly_at(far + 1, room));
  EXPECT_EQ(seen.code, errc::end_of_stream);
  EXPECT_EQ(seen.bytes, 2U);
  const std::string start = co_await read_text(data, 4);
  EXPECT_EQ(start, "near");
  EXPECT_THROW(static_cast<void>(data.read_some_at(-1, room)), std::invalid_argument);
}

IO_TEST(File, EachModeKeepsOrEmptiesAsItSays) {
  const scratch_folder folder;
  const auto write = [&](file_mode mode, std::string_view text) -> task<std::string> {
    file out = co_await file::open(folder / "a", mode, std::filesystem::perms::owner_all);
    co_await write_and_close(out, text);
    co_return contents_of(folder / "a");
  };
  std::string history = co_await write(file_mode::create_new, "one,");
  history += co_await write(file_mode::append, "two;");
  history += co_await write(file_mode::read_write, "ONE");
  history += co_await write(file_mode::write, "x");
  EXPECT_EQ(history,
            "one,"
            "one,two;"
            "ONE,two;"
            "x");
  EXPECT_EQ(status(folder / "a").permissions(), std::filesystem::perms::owner_all);
  const failure seen = co_await failure_of(write(file_mode::create_new, ""));
  EXPECT_EQ(seen.code, std::errc::file_exists);
}

IO_TEST(File, ErrorsNameTheCallAndThePath) {
  const scratch_folder folder;
  const failure missing = co_await failure_of(file::open(folder / "missing"));
  EXPECT_EQ(missing.code, std::errc::no_such_file_or_directory);
  EXPECT_THAT(missing.what, HasSubstr("open " + (folder / "missing").string()));

  file directory = co_await file::open(folder / ".");
  const failure unreadable = co_await failure_of(read_to_end(directory));
  EXPECT_EQ(unreadable.code, std::errc::is_a_directory);

  file full = co_await file::open("/dev/full", file_mode::write);
  const failure no_space = co_await failure_of(full.write_all("x"));
  EXPECT_EQ(no_space.code, std::errc::no_space_on_device);
  EXPECT_THAT(no_space.what, HasSubstr("write /dev/full"));
  EXPECT_THROW(static_cast<void>(file::open(std::string("a\0b", 3))), std::invalid_argument);
}

IO_TEST(File, AdoptGoesOnFromTheCurrentPosition) {
  const scratch_folder folder;
  std::ofstream(folder / "a") << "0123456789";
  const int fd = ::open((folder / "a").c_str(), O_RDONLY);
  ::lseek(fd, 6, SEEK_SET);
  file adopted = file::adopt(fd);
  const std::string rest = co_await read_to_end(adopted);
  EXPECT_EQ(rest, "6789");
}

IO_TEST(File, AFifoWaitsForItsWriterAndCanBeTimedOut) {
  const scratch_folder folder;
  EXPECT_EQ(::mkfifo((folder / "fifo").c_str(), 0600), 0);
  file reading = co_await file::open(folder / "fifo");
  const failure seen = co_await failure_of(with_timeout(read_to_end(reading), 1ms));
  EXPECT_EQ(seen.kind, failure::timeout);
  file writing = co_await file::open(folder / "fifo", file_mode::write);
  auto both = co_await when_all(read_to_end(reading), write_and_close(writing, "through"));
  EXPECT_EQ(std::get<0>(both), "through");
}

IO_TEST(Descriptor, APipeCarriesMoreThanItHolds) {
  auto ends = descriptor::pipe();
  const std::string sent = pattern(500'000);
  auto both = co_await when_all(read_to_end(ends.first), write_and_close(ends.second, sent));
  EXPECT_TRUE(std::get<0>(both) == sent);
}

IO_TEST(Descriptor, ABrokenPipeIsAnErrorAndNoSignal) {
  auto ends = descriptor::pipe();
  const std::string sent = pattern(500'000);
  const failure seen = co_await failure_when(ends.second.write_all(sent), ends.first.close());
  EXPECT_EQ(seen.code, std::errc::broken_pipe);
  EXPECT_GT(seen.bytes, 0U);
}

IO_TEST(Descriptor, WaitsOnAnotherLibrarysDescriptorAndLeavesItAsItWas) {
  const int theirs = ::eventfd(0, 0);
  descriptor watched = descriptor::duplicate(theirs);
  const failure early = co_await failure_of(with_timeout(watched.wait_readable(), 1ms));
  EXPECT_EQ(early.kind, failure::timeout);
  co_await watched.wait_writable();
  const auto signal = [&]() -> task<> {
    ::eventfd_write(theirs, 7);
    co_return;
  };
  const failure later = co_await failure_when(watched.wait_readable(), signal());
  EXPECT_EQ(later.kind, failure::none);
  co_await watched.close();

  eventfd_t value = 0;
  EXPECT_EQ(::fcntl(theirs, F_GETFL) & O_NONBLOCK, 0);
  EXPECT_EQ(::eventfd_read(theirs, &value), 0);
  EXPECT_EQ(value, 7U);
  ::close(theirs);
}

}  // namespace
}  // namespace weft::testing::io_tests::files
