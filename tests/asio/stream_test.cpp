#include <boost/asio/as_tuple.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <sys/socket.h>

#include <memory>
#include <string>

#include "asio_support.hpp"
#include "support/gate.hpp"
#include "support/thread_watch.hpp"

namespace weft::testing::asio_tests {
namespace {

class AsioStream : public on_each_executor {};
INSTANTIATE_TEST_SUITE_P(Asio, AsioStream, each_executor(), name_of_kind);

/// What a plain handler was given.
struct transfer_outcome {
  auto handler() {
    return [this](error_code given, std::size_t count) {
      error = given;
      size = count;
      called.set();
    };
  }

  error_code error;
  std::size_t size = 0;
  event called;
};

task<std::size_t> write_text(asio_stream& stream, std::string_view text) {
  return asio::async_write(stream, asio::buffer(text.data(), text.size()), use_task);
}

task<std::string> read_text(asio_stream& stream, std::size_t size) {
  std::string text(size, '\0');
  co_await asio::async_read(stream, asio::buffer(text.data(), size), use_task);
  co_return text;
}

TEST_P(AsioStream, ReadsAndWritesAtOnce) {
  run([]() -> task<> {
    auto ends = io::unix_stream::pair();
    asio_stream left(std::move(ends.first));
    asio_stream right(std::move(ends.second));
    std::string sent(2'000'000, '\0');
    for (std::size_t at = 0; at < sent.size(); ++at) sent[at] = static_cast<char>(at % 251);
    const auto all = co_await when_all(read_text(left, sent.size()), read_text(right, sent.size()),
                                       write_text(left, sent), write_text(right, sent));
    EXPECT_TRUE(std::get<0>(all) == sent && std::get<1>(all) == sent);
  });
}

TEST_P(AsioStream, TheEndAndErrorsHaveAsiosCodes) {
  run([]() -> task<> {
    auto ends = io::unix_stream::pair();
    asio_stream stream(std::move(ends.first));
    co_await ends.second.close();
    error_code error = co_await code_of(read_text(stream, 1));
    EXPECT_EQ(error, asio::error::eof);
    error = co_await code_of(write_text(stream, "x"));
    EXPECT_EQ(error, asio::error::broken_pipe);
    stream.close();
    error = co_await code_of(read_text(stream, 1));
    EXPECT_EQ(error, asio::error::bad_descriptor);
  });
}

TEST_P(AsioStream, EmptyBuffersSucceedAtOnceOrAreSkipped) {
  run([]() -> task<> {
    auto ends = io::memory_stream::pair();
    asio_stream stream(std::move(ends.first));
    std::size_t size = co_await stream.async_read_some(asio::mutable_buffer(), use_task);
    EXPECT_EQ(size, 0U);
    size = co_await stream.async_write_some(asio::const_buffer(), use_task);
    EXPECT_EQ(size, 0U);

    co_await ends.second.write_all("x");
    char letter = 0;
    const std::array rooms{asio::mutable_buffer(), asio::mutable_buffer(&letter, 1)};
    co_await stream.async_read_some(rooms, use_task);
    EXPECT_EQ(letter, 'x');
  });
}

TEST_P(AsioStream, ASequenceGoesOutInOneSystemCall) {
  run([]() -> task<> {
    std::array<int, 2> sockets{};  // Each call makes one packet.
    EXPECT_EQ(::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets.data()), 0);
    asio_stream stream(io::descriptor::adopt(sockets[0]));
    io::descriptor peer = io::descriptor::adopt(sockets[1]);
    std::vector<asio::const_buffer> pieces(40, asio::buffer("ab", 2));
    pieces[3] = asio::const_buffer();
    co_await stream.async_write_some(pieces, use_task);
    std::array<char, 100> room{};
    const std::size_t size = co_await peer.read_some(room);
    EXPECT_EQ(size, 78U);
  });
}

TEST_P(AsioStream, ACancelledReadLosesNothing) {
  run([]() -> task<> {
    auto ends = io::unix_stream::pair();
    asio_stream stream(std::move(ends.first));
    const bool threw = co_await throws<timeout_error>(with_timeout(read_text(stream, 1), 5ms));
    EXPECT_TRUE(threw);
    co_await ends.second.write_all("x");
    const std::string text = co_await read_text(stream, 1);
    EXPECT_EQ(text, "x");
  });
}

TEST_P(AsioStream, CloseAndDestructionAbortWhatIsPending) {
  run([]() -> task<> {
    for (const std::string_view way : {"close", "destroy", "destroy borrower"}) {
      auto ends = io::unix_stream::pair();
      std::optional<asio_stream> stream;
      if (way == "destroy borrower") {
        stream.emplace(ends.first);
      } else {
        stream.emplace(std::move(ends.first));
      }
      std::array<char, 1> room{};
      transfer_outcome read;
      stream->async_read_some(asio::buffer(room), read.handler());
      if (way == "close") {
        stream->close();
      } else {
        stream.reset();
      }
      co_await read.called.wait();
      EXPECT_EQ(read.error, asio::error::operation_aborted) << way;
      EXPECT_EQ(ends.first.is_open(), way == "destroy borrower");
    }
  });
}

TEST_P(AsioStream, AHandlerRunsOnItsOwnExecutor) {
  running_context io;
  run([&]() -> task<> {
    auto ends = io::memory_stream::pair();
    asio_stream stream(std::move(ends.first));
    promise<bool> is_there;
    future<bool> result = is_there.get_future();
    auto handler = [&io, is_there = std::move(is_there)](error_code, std::size_t) mutable {
      is_there.set_value(io.context.get_executor().running_in_this_thread());
    };
    stream.async_write_some(asio::buffer("x", 1),
                            asio::bind_executor(io.context, std::move(handler)));
    const bool was_there = co_await result;
    EXPECT_TRUE(was_there);
  });
}

TEST(AsioStreamElsewhere, AWaitForItIsNoDeadlock) {
  thread_pool pool({.core_threads = 1});
  auto ends = io::memory_stream::pair();
  asio_stream stream(asio_executor(pool), ends.first);
  test_executor loop;
  const std::jthread writer([&] {
    wait_until_other_threads_sleep();
    sync_wait(ends.second.write_all("x"));
  });
  EXPECT_EQ(loop.block_on(read_text(stream, 1)), "x");
}

class AsioStreamHandlers : public ::testing::Test {
 protected:
  captured_errors errors;
  std::array<char, 1> room{};
  transfer_outcome first;
  transfer_outcome second;
  std::optional<test_executor> loop{std::in_place,
                                    test_executor_options{.on_error = errors.handler()}};
  std::pair<io::memory_stream, io::memory_stream> ends = io::memory_stream::pair();
  asio_stream stream{asio_executor(*loop), ends.first};
};

TEST_F(AsioStreamHandlers, AreNotCalledInsideTheInitiation) {
  asio::post(stream.get_executor(), [&] {
    stream.async_write_some(asio::buffer("x", 1), first.handler());
    stream.async_read_some(asio::mutable_buffer(), second.handler());
    EXPECT_FALSE(first.called.is_set() || second.called.is_set());
  });
  loop->run_until_idle();
  EXPECT_TRUE(first.called.is_set() && second.called.is_set());
}

TEST_F(AsioStreamHandlers, ASlotCancelsOnlyItsOwnOperation) {
  asio::cancellation_signal signal;
  stream.async_read_some(asio::buffer(room),
                         asio::bind_cancellation_slot(signal.slot(), first.handler()));
  stream.async_write_some(asio::buffer("x", 1), second.handler());
  signal.emit(asio::cancellation_type::total);
  loop->run_until_idle();
  EXPECT_EQ(first.error, asio::error::operation_aborted);
  EXPECT_EQ(second.size, 1U);
  EXPECT_FALSE(signal.slot().has_handler());
}

TEST_F(AsioStreamHandlers, ASecondReaderIsToldAndReported) {
  stream.async_read_some(asio::buffer(room), first.handler());
  stream.async_read_some(asio::buffer(room), second.handler());
  loop->run_until_idle();
  EXPECT_EQ(second.error, boost::system::errc::io_error);
  EXPECT_THAT(errors.lines(), ::testing::ElementsAre(::testing::HasSubstr("is reading from it")));
}

TEST_F(AsioStreamHandlers, TheExecutorsDestructorAbortsThem) {
  stream.async_read_some(asio::buffer(room), first.handler());
  loop->run_until_idle();
  loop.reset();
  EXPECT_EQ(first.error, asio::error::operation_aborted);
}

TEST(AsioStreamShutdown, AShieldedOperationOutlastsAStop) {
  test_executor loop;
  auto ends = io::memory_stream::pair();
  asio_stream stream(asio_executor(loop), ends.first);
  future<std::string> reading = loop.spawn(shield(read_text(stream, 2)));
  loop.run_until_idle();
  loop.shutdown_now();
  for (const std::string_view letter : {"a", "b"}) {
    loop.run_until_idle();
    sync_wait(ends.second.write_all(letter));
  }
  loop.run_until_idle();
  EXPECT_EQ(reading.get(), "ab");
}

TEST(AsioStreamShutdown, AConnectionGoesOnThroughAFullQueueAndADrain) {
  thread_pool pool({.core_threads = 1, .queue = queue::array(1)});
  auto ends = io::unix_stream::pair();
  gate started;
  gate is_full;
  const auto echo = [&]() -> task<> {
    started.open();
    is_full.wait();
    for (int round = 0; round < 20; ++round) {
      asio_stream stream(ends.first);
      const std::string text = co_await read_text(stream, 1);
      co_await write_text(stream, text);
    }
  };
  future<> echoing = pool.spawn(echo());
  started.wait();
  pool.execute([] {});
  EXPECT_THROW(pool.execute([] {}), rejected_error);
  is_full.open();
  for (char letter = 'a'; letter < 'a' + 20; ++letter) {
    if (letter == 'c') pool.shutdown();
    std::array<char, 1> room{letter};
    sync_wait(ends.second.write_all(room));
    room[0] = 0;
    sync_wait(ends.second.read_exactly(room));
    EXPECT_EQ(room[0], letter);
  }
  echoing.get();
  EXPECT_TRUE(pool.await_termination(1h));
  EXPECT_EQ(pool.stats().rejected_count, 1);
}

TEST(AsioStreamShutdown, TheDestructorAbortsWhatATaskOfAnotherExecutorAwaits) {
  test_executor elsewhere;
  auto ends = io::memory_stream::pair();
  std::optional<test_executor> loop(std::in_place);
  asio_stream stream(asio_executor(*loop), ends.first);
  future<error_code> reading = elsewhere.spawn(code_of(read_text(stream, 1)));
  elsewhere.run_until_idle();
  loop.reset();
  elsewhere.run_until_idle();
  EXPECT_EQ(reading.get(), asio::error::operation_aborted);
}

TEST(AsioStreamShutdown, APoolsDestructorRunsTheLoopThatItsTaskWaitsFor) {
  run_loop loop;
  loop.poll();
  auto ends = io::memory_stream::pair();
  asio_stream stream(asio_executor(loop), ends.first);
  future<std::string> reading;
  {
    thread_pool pool({.core_threads = 1});
    reading = pool.spawn(read_text(stream, 1));
    pool.submit([] {}).get();
  }
  EXPECT_THROW(reading.get(), cancelled_error);
}

}  // namespace
}  // namespace weft::testing::asio_tests
