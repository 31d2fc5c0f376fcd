#include <array>

#include "io_support.hpp"

namespace weft::testing::io_tests::in_memory {
namespace {

IO_TEST(MemoryStream, ReadsAreAsShortAsAsked) {
  auto ends = memory_stream::pair({.max_read_size = 2});
  co_await ends.first.write_all("abc");
  std::array<char, 8> room{};
  const std::size_t first = co_await ends.second.read_some(room);
  const std::size_t second = co_await ends.second.read_some(std::span(room).subspan(first));
  EXPECT_EQ(first, 2U);
  EXPECT_EQ(std::string(room.data(), first + second), "abc");
  EXPECT_THROW(static_cast<void>(memory_stream::pair({.capacity = 0})), std::invalid_argument);
  EXPECT_THROW(static_cast<void>(memory_stream::pair({.max_read_size = 0})), std::invalid_argument);
}

IO_TEST(MemoryStream, AfterACloseThePeerReadsTheRestAndCannotWrite) {
  auto ends = memory_stream::pair({.capacity = 4});
  co_await ends.first.write_all("rest");
  const failure blocked =
      co_await failure_when(ends.second.write_all("too long"), ends.first.close());
  EXPECT_EQ(blocked.code, std::errc::broken_pipe);
  EXPECT_EQ(blocked.bytes, 4U);
  std::string room(5, '-');
  const failure ended = co_await failure_of(ends.second.read_exactly(room));
  EXPECT_EQ(ended.code, errc::end_of_stream);
  EXPECT_EQ(room, "rest-");
}

TEST(MemoryStream, WaitsInVirtualTimeAndShowsADeadlock) {
  auto ends = memory_stream::pair();
  std::array<char, 1> room{};
  test_executor executor;
  const auto start = executor.now();
  EXPECT_THROW(executor.block_on(with_timeout(ends.first.read_some(room), 1h)), timeout_error);
  EXPECT_EQ(executor.now() - start, 1h);
  try {
    executor.block_on(ends.first.read_some(room));
    ADD_FAILURE() << "the read ended";
  } catch (const deadlock_error& error) {
    EXPECT_THAT(error.what(), HasSubstr("read"));
  }
}

}  // namespace
}  // namespace weft::testing::io_tests::in_memory
