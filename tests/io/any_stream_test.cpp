#include <memory>
#include <optional>
#include <stdexcept>

#include "io_support.hpp"

namespace weft::testing::io_tests::erasure {
namespace {

/// A user's stream that can only be read, and never waits.
class text_source {
 public:
  explicit text_source(std::string text, std::exception_ptr then = nullptr)
      : text_(std::move(text)), then_(std::move(then)) {}  // NOLINT(bugprone-throw-keyword-missing)

  task<int> read_some(const mutable_buffer& buffer) {
    if (text_.empty() && then_) std::rethrow_exception(std::exchange(then_, nullptr));
    const std::size_t size =
        text_.copy(reinterpret_cast<char*>(buffer.bytes().data()), buffer.bytes().size());
    text_.erase(0, size);
    co_return static_cast<int>(size);
  }

 private:
  std::string text_;
  std::exception_ptr then_;
};

/// A user's stream around another, which notes what is done to it.
class noting_stream {
 public:
  noting_stream(memory_stream inner, std::shared_ptr<std::string> notes)
      : inner_(std::move(inner)), notes_(std::move(notes)) {}

  task<std::size_t> read_some(mutable_buffer buffer) { return inner_.read_some(buffer); }
  task<std::size_t> write_some(const_buffer buffer) { return inner_.write_some(buffer); }
  void shutdown_write() { *notes_ += "shutdown "; }
  task<> close() {
    *notes_ += "close ";
    return inner_.close();
  }

 private:
  memory_stream inner_;
  std::shared_ptr<std::string> notes_;
};

static_assert(byte_stream<tcp_stream> && byte_stream<unix_stream> && byte_stream<descriptor> &&
              byte_stream<file> && byte_stream<memory_stream> && byte_stream<noting_stream>);
static_assert(readable_stream<buffered_reader> && !writable_stream<buffered_reader>);
static_assert(writable_stream<buffered_writer> && !readable_stream<buffered_writer>);
static_assert(!std::convertible_to<udp_socket, any_stream> && !std::copy_constructible<any_stream>);

task<std::string> drain(any_stream source) {
  buffered_reader reader(std::move(source));
  co_return co_await reader.read_to_end(1 << 24);
}

task<> send_and_end(any_stream sink, std::string_view bytes) {
  co_await sink.write_all("<", bytes, ">");
  co_await sink.shutdown_write();
}

task<> expect_carried(any_stream sink, any_stream source) {
  const std::string bytes = pattern(300'000);
  const auto both = co_await when_all(drain(source), send_and_end(sink, bytes));
  EXPECT_TRUE(std::get<0>(both) == "<" + bytes + ">") << source.name();
}

IO_TEST(AnyStream, OneFunctionServesEveryKindOfStream) {
  connection tcp = co_await connect_on_loopback();
  co_await expect_carried(tcp.client, tcp.server);
  co_await expect_carried(tcp.server, tcp.client);  // The other half was left open.
  auto local = unix_stream::pair();
  co_await expect_carried(local.first, local.second);
  auto pipe = descriptor::pipe();
  co_await expect_carried(pipe.second, pipe.first);
  auto memory = memory_stream::pair();
  co_await expect_carried(memory.first, memory.second);
  co_await expect_carried(memory.second, memory.first);
}

task<any_stream> return_as_erased(unix_stream owned) { co_return owned; }

IO_TEST(AnyStream, BorrowsAnLvalueAndOwnsAnRvalue) {
  auto ends = unix_stream::pair();
  static_cast<void>(any_stream(ends.first));
  EXPECT_TRUE(ends.first.is_open());
  any_stream borrowed = ends.first;
  any_stream owner = co_await return_as_erased(std::move(ends.first));
  static_cast<void>(any_stream(owner));
  co_await borrowed.write_all("moved, and still open");
  owner = {};
  const std::string text = co_await read_to_end(ends.second);
  EXPECT_EQ(text, "moved, and still open");
  const failure seen = co_await failure_of(borrowed.write_all("x"));
  EXPECT_EQ(seen.code, std::errc::bad_file_descriptor);
}

IO_TEST(AnyStream, AClassDerivedFromASocketKeepsItsOwnMembers) {
  struct counting : unix_stream {
    explicit counting(unix_stream inner) : unix_stream(std::move(inner)) {}
    task<std::size_t> read_some(mutable_buffer buffer) {
      ++reads;
      return unix_stream::read_some(buffer);
    }
    int reads = 0;
  };
  auto ends = unix_stream::pair();
  counting counted(std::move(ends.first));
  co_await ends.second.close();
  co_await drain(counted);
  EXPECT_EQ(counted.reads, 1);
}

IO_TEST(AnyStream, CallsAUsersOptionalMembersAndFreesItOnClose) {
  auto ends = memory_stream::pair();
  const auto notes = std::make_shared<std::string>();
  any_stream erased = noting_stream(std::move(ends.first), notes);
  co_await erased.shutdown_write();
  std::array<char, 1> room{};
  const failure seen = co_await failure_when(erased.read_some(room), erased.close());
  EXPECT_EQ(seen.code, std::errc::bad_file_descriptor);
  EXPECT_EQ(*notes, "shutdown close ");
  EXPECT_EQ(notes.use_count(), 1);
  EXPECT_FALSE(erased.is_open());
}

IO_TEST(AnyStream, ACallThatTheStreamLacksIsAnErrorThatNamesIt) {
  any_stream erased = text_source("text");
  const failure seen = co_await failure_of(erased.write_all("x"));
  EXPECT_EQ(seen.code, std::errc::operation_not_supported);
  EXPECT_THAT(seen.what, HasSubstr("write_some"));
  const failure empty = co_await failure_of(any_stream().write_all("x"));
  EXPECT_THAT(empty.what, HasSubstr("empty or moved from"));
}

IO_TEST(AnyStream, ACountBeyondTheBufferIsRefused) {
  struct c_style {
    task<long> read_some(mutable_buffer) { co_return -1; }
  };
  const failure seen = co_await failure_of(drain(c_style()));
  EXPECT_EQ(seen.kind, failure::logic);
  EXPECT_THAT(seen.what, HasSubstr("Report a failure by throwing"));
}

IO_TEST(AnyStream, ASecondReaderIsRefused) {
  auto ends = memory_stream::pair();
  std::array<char, 1> room{};
  const auto second = [&]() -> task<> {
    const failure seen = co_await failure_of(drain(ends.first));
    EXPECT_THAT(seen.what, HasSubstr("another task is reading"));
    co_await ends.second.write_all("x");
  };
  const failure first = co_await failure_when(ends.first.read_some(room), second());
  EXPECT_EQ(first.kind, failure::none);
}

IO_TEST(AnyStream, AFailureSaysHowFarTheWholeCallGot) {
  auto ends = memory_stream::pair({.capacity = 5});
  const failure late = co_await failure_of(with_timeout(ends.first.write_all("abc", "defg"), 1ms));
  EXPECT_EQ(late.kind, failure::timeout);
  EXPECT_EQ(late.bytes, 5U);

  const auto reset = [&]() -> task<> {
    ends.first.abort();
    co_return;
  };
  std::array<char, 9> room{};
  const failure broken = co_await failure_when(ends.second.read_exactly(room), reset());
  EXPECT_EQ(broken.what, "weft: read a memory stream after 5 bytes: Connection reset by peer");
  EXPECT_EQ(broken.bytes, 5U);
}

IO_TEST(AnyStream, AUsersOwnExceptionPassesThroughAndCostsTheReaderNoByte) {
  const std::string bytes = pattern(10'000);
  buffered_reader reader(text_source(bytes, std::make_exception_ptr(std::domain_error("mine"))));
  std::string room(20'000, '-');
  const failure seen = co_await failure_of(reader.read_exactly(room));
  EXPECT_EQ(seen.what, "mine");
  const std::string kept = co_await reader.read_to_end(20'000);
  EXPECT_TRUE(kept == bytes);
}

IO_TEST(AnyStream, AStreamThatNeverWaitsTakesTurnsAndCanBeCancelled) {
  struct endless {
    task<std::size_t> write_some(const_buffer buffer) { co_return buffer.bytes().size(); }
  };
  const auto flood = [](any_stream sink) -> task<> {
    for (;;) co_await sink.write_all("x");
  };
  const failure seen = co_await failure_of(with_timeout(flood(endless()), 1ms));
  EXPECT_EQ(seen.kind, failure::timeout);
}

/// A user's listener, whose connections are in memory.
class memory_listener {
 public:
  memory_stream connect() {
    auto ends = memory_stream::pair();
    EXPECT_TRUE(queued_.try_send(std::move(ends.second)));
    return std::move(ends.first);
  }
  task<memory_stream> accept() {
    std::optional<memory_stream> next = co_await queued_.receive();
    co_return std::move(*next);
  }
  void close() { is_closed = true; }

  bool is_closed = false;

 private:
  channel<memory_stream> queued_{8};
};

task<> greet_stream(any_stream peer) {
  const std::string name = peer.name();
  co_await peer.write_all("hello on ", name);
}

IO_TEST(AnyStream, ServeCallsTheAcceptOfAClassDerivedFromAListener) {
  struct refusing : tcp_listener {
    task<tcp_stream> accept() { throw std::domain_error("mine"); }
  };
  const failure seen = co_await failure_of(serve(refusing(), greet_stream));
  EXPECT_EQ(seen.what, "mine");
}

TEST(AnyStream, OneHandlerServesAUsersListenerAndASocket) {
  memory_listener own;
  tcp_listener socket = tcp_listener::bind("127.0.0.1", 0);
  std::stop_source stop;
  test_executor executor;
  future<> first = executor.spawn(serve(own, greet_stream, {}, stop.get_token()));
  future<> second = executor.spawn(serve(socket, greet_stream, {}, stop.get_token()));
  EXPECT_EQ(executor.block_on(drain(own.connect())), "hello on a memory stream");
  tcp_stream client = executor.block_on(tcp_stream::connect(socket.local_endpoint()));
  EXPECT_EQ(executor.block_on(drain(client)), "hello on " + client.local_endpoint().to_string());
  stop.request_stop();
  executor.block_on(when_all(first, second));
  EXPECT_TRUE(own.is_closed);
}

}  // namespace
}  // namespace weft::testing::io_tests::erasure
