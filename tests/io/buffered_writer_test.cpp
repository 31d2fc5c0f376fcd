#include <array>
#include <optional>
#include <random>
#include <vector>

#include "io_support.hpp"
#include "support/captured.hpp"

namespace weft::testing::io_tests::writers {
namespace {

using ::testing::ElementsAre;

struct recording_sink {
  task<std::size_t> write_some(const_buffer buffer) {
    writes.emplace_back(reinterpret_cast<const char*>(buffer.bytes().data()),
                        buffer.bytes().size());
    co_return buffer.bytes().size();
  }
  std::vector<std::string> writes;
};

IO_TEST(BufferedWriter, GathersSmallWritesAndPassesLargeOnesOnInOrder) {
  recording_sink sink;
  buffered_writer writer(sink, {.capacity = 6});
  co_await writer.write_all("a", "b");
  co_await writer.write_all("cd");
  EXPECT_EQ(writer.unflushed(), 4U);
  EXPECT_THAT(sink.writes, ElementsAre());
  co_await writer.write_all("efg");
  co_await writer.write_all("a large one");
  co_await writer.write_all("z");
  co_await writer.flush();
  co_await writer.flush();
  EXPECT_THAT(sink.writes, ElementsAre("abcd", "efg", "a large one", "z"));
  EXPECT_THROW(buffered_writer(sink, {.capacity = 0}), std::invalid_argument);
}

IO_TEST(BufferedWriter, ASinksOwnExceptionRepeatsNoByte) {
  struct failing_once {
    task<std::size_t> write_some(const_buffer buffer) {
      if (++calls == 2) throw std::domain_error("mine");
      taken += static_cast<char>(buffer.bytes().front());
      co_return 1;
    }
    int calls = 0;
    std::string taken;
  } sink;
  buffered_writer writer(sink);
  co_await writer.write_all("abc");
  const failure seen = co_await failure_of(writer.flush());
  EXPECT_EQ(seen.what, "mine");
  co_await writer.flush();
  EXPECT_EQ(sink.taken, "abc");
}

class BufferedWriterEnd : public ::testing::Test {
 protected:
  /// Buffers five bytes, awaits `then(writer)`, and lets the writer go.
  template <class Then>
  failure leave_after(Then then) {
    const auto body = [&]() -> task<> {
      buffered_writer writer(ends_.first);
      co_await writer.write_all("12345");
      co_await then(writer);
    };
    return executor_.block_on(failure_of(body()));
  }

  std::pair<memory_stream, memory_stream> ends_ = memory_stream::pair({.capacity = 2});
  captured_errors errors_;
  test_executor executor_{{.on_error = errors_.handler()}};
};

TEST_F(BufferedWriterEnd, ReportsWhatWasNeverFlushed) {
  leave_after([](buffered_writer&) { return yield(); });
  EXPECT_THAT(errors_.lines(), ElementsAre(HasSubstr("on a memory stream dropped 5 bytes")));
}

TEST_F(BufferedWriterEnd, ReportsWhatACancelledFlushHasLeft) {
  const failure seen =
      leave_after([](buffered_writer& writer) { return with_timeout(writer.flush(), 1s); });
  EXPECT_EQ(seen.kind, failure::timeout);
  EXPECT_EQ(seen.bytes, 0U);
  EXPECT_THAT(errors_.lines(), ElementsAre(HasSubstr("dropped 3 bytes")));
}

TEST_F(BufferedWriterEnd, IsQuietAfterDiscardOrAnErrorThatWasThrown) {
  leave_after([](buffered_writer& writer) {
    writer.discard();
    return yield();
  });
  ends_.second.abort();
  const failure seen = leave_after([](buffered_writer& writer) { return writer.flush(); });
  EXPECT_EQ(seen.code, std::errc::connection_reset);
  EXPECT_THAT(errors_.lines(), ElementsAre());
}

TEST_F(BufferedWriterEnd, OutsideATaskReportsToTheLog) {
  const captured_log log;
  std::optional<buffered_writer> writer(std::in_place, ends_.first);
  executor_.block_on(writer->write_all("abc"));
  writer.reset();
  EXPECT_THAT(log.lines(), ElementsAre(HasSubstr("dropped 3 bytes")));
}

task<> write_through_timeouts(memory_stream sink, std::string_view rest, unsigned seed) {
  std::minstd_rand random(seed);
  buffered_writer writer(std::move(sink), {.capacity = 16});
  while (!rest.empty() || writer.unflushed() != 0) {
    const std::string_view piece = rest.substr(0, random() % 40);
    task<> step = piece.empty() ? writer.flush() : writer.write_all(piece);
    const auto limit = 1ms * (1 + (random() % 4));
    const failure seen = co_await failure_of(with_timeout(std::move(step), limit));
    rest.remove_prefix(seen.kind == failure::none ? piece.size() : seen.bytes);
  }
}

task<std::string> read_slowly(memory_stream source) {
  std::string all;
  for (std::array<char, 7> room{};;) {
    co_await sleep_for(1ms);
    const std::size_t size = co_await source.read_some(room);
    if (size == 0) co_return all;
    all.append(room.data(), size);
  }
}

TEST(BufferedWriter, TimeoutsAtAnyPointLoseAndRepeatNothing) {
  std::string bytes;
  for (int i = 0; i < 400; ++i) bytes += std::to_string(i);
  for (unsigned seed = 1; seed <= 20; ++seed) {
    auto ends = memory_stream::pair({.capacity = 5});
    test_executor executor;
    const auto both =
        executor.block_on(when_all(read_slowly(std::move(ends.second)),
                                   write_through_timeouts(std::move(ends.first), bytes, seed)));
    EXPECT_EQ(std::get<0>(both), bytes) << seed;
  }
}

}  // namespace
}  // namespace weft::testing::io_tests::writers
