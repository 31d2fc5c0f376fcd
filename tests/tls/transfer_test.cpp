#include <openssl/ssl.h>

#include <array>
#include <random>
#include <vector>

#include "support/captured.hpp"
#include "tls_support.hpp"

namespace weft::testing::io_tests::tls_transfers {
namespace {

task<> send_and_notify(tls::stream& sink, std::string_view bytes) {
  co_await sink.write_all(bytes);
  co_await sink.shutdown_write();
}

task<> expect_to_read(tls::stream& source, std::string_view bytes) {
  const std::string all = co_await read_all(source);
  EXPECT_TRUE(all == bytes) << all.size() << " of " << bytes.size();
}

task<> run_on(executor& where, task<> work) {
  co_await where.schedule();
  co_await work;
}

IO_TEST(TlsStream, AReaderAndAWriterRunAtOnceOnDifferentExecutors) {
  secured ends = co_await secure_on_loopback();
  const std::string up = pattern(3'000'000);
  const std::string down = pattern(2'000'001);
  work_stealing_pool readers({.threads = 2});
  thread_pool writers({.core_threads = 2});
  co_await when_all(run_on(readers, expect_to_read(ends.server, up)),
                    run_on(readers, expect_to_read(ends.client, down)),
                    run_on(writers, send_and_notify(ends.client, up)),
                    run_on(writers, send_and_notify(ends.server, down)));
}

IO_TEST(TlsStream, WorksOverAStreamThatHoldsOneByteAndInsideItself) {
  secured outer = co_await secure_in_memory({.capacity = 1});
  const tls::client_context client(trusting());
  const tls::server_context server(presenting());
  task<secured> securing =
      secure(client, server, {std::move(outer.client), std::move(outer.server)});
  secured inner = co_await securing;
  co_await when_all(send_and_notify(inner.client, "up"), expect_to_read(inner.server, "up"));
  co_await when_all(send_and_notify(inner.server, "down"), expect_to_read(inner.client, "down"));
}

IO_TEST(TlsStream, GatheredPiecesShareRecords) {
  secured ends = co_await secure_in_memory({.capacity = 1 << 20});
  const std::string bytes = pattern(200'000);
  std::minstd_rand random(1);
  std::vector<const_buffer> pieces;
  for (std::string_view rest = bytes; !rest.empty();) {
    const std::string_view piece =
        rest.substr(0, random() % (pieces.size() % 50 == 0 ? 40'000 : 90));
    pieces.emplace_back(piece);
    rest.remove_prefix(piece.size());
  }
  BIO* const records = SSL_get_wbio(ends.client.native_handle());
  const std::uint64_t before = BIO_number_written(records);
  co_await ends.client.write_all(pieces);
  EXPECT_EQ(BIO_number_written(records) - before, bytes.size() + (std::size_t{13} * 22));
  co_await ends.client.shutdown_write();
  co_await expect_to_read(ends.server, bytes);
}

IO_TEST(TlsStream, AnEndWithoutCloseNotifyIsAnErrorAfterTheData) {
  for (const bool is_aborted : {false, true}) {
    secured ends = co_await secure_on_loopback();
    co_await ends.server.write_all("part");
    if (is_aborted) {
      ends.server.abort();
    } else {
      ends.server = {};
    }
    std::string room(5, '-');
    const failure seen = co_await failure_of(ends.client.read_exactly(room));
    EXPECT_EQ(seen.code, tls::errc::truncated);
    EXPECT_EQ(seen.bytes, 4U);
    EXPECT_EQ(room, "part-");
    const failure again = co_await failure_of(ends.client.read_some(room));
    EXPECT_EQ(again.code, tls::errc::truncated);
  }
}

IO_TEST(TlsStream, AfterShutdownWriteItReadsOnAndRefusesToWrite) {
  secured ends = co_await secure_in_memory();
  co_await send_and_notify(ends.client, "request");
  co_await ends.client.shutdown_write();
  const failure seen = co_await failure_of(ends.client.write_all("more"));
  EXPECT_EQ(seen.code, std::errc::broken_pipe);
  co_await expect_to_read(ends.server, "request");
  co_await expect_to_read(ends.server, "");
  co_await ends.server.write_all("response");
  co_await ends.server.close();
  co_await expect_to_read(ends.client, "response");
}

IO_TEST(TlsStream, AForgedRecordFailsEveryLaterCall) {
  auto plain = memory_stream::pair();
  any_stream wire = plain.first;
  const tls::client_context client(trusting());
  const tls::server_context server(presenting());
  task<secured> securing = secure(client, server, std::move(plain));
  secured ends = co_await securing;
  co_await ends.client.write_all("good");
  const std::string forged = std::string("\x17\x03\x03\x00\x20", 5) + std::string(32, 'x');
  co_await wire.write_all(forged);
  std::array<char, 64> room{};
  const std::size_t size = co_await ends.server.read_some(room);
  EXPECT_EQ(size, 4U);
  const failure read = co_await failure_of(ends.server.read_some(room));
  const failure written = co_await failure_of(ends.server.write_all("x"));
  EXPECT_EQ(read.code, tls::errc::protocol_error);
  EXPECT_THAT(read.what, HasSubstr("bad record mac"));
  EXPECT_EQ(written.code, tls::errc::protocol_error);
}

/// Holds back all that comes after the client's first message, until `released`.
class slow_transport {
 public:
  slow_transport(tcp_stream inner, event& released)
      : inner_(std::move(inner)), released_(&released) {}

  task<std::size_t> read_some(mutable_buffer buffer) {
    if (has_replied_) co_await released_->wait();
    co_return co_await inner_.read_some(buffer);
  }
  task<std::size_t> write_some(const_buffer buffer) {
    has_replied_ = true;
    return inner_.write_some(buffer);
  }

 private:
  tcp_stream inner_;
  event* released_;
  bool has_replied_ = false;
};

task<> expect_upload(task<tls::stream> accepting, std::string_view bytes) {
  tls::stream peer = co_await accepting;
  co_await expect_to_read(peer, bytes);
}

TEST(TlsStream, TicketsThatComeLongAfterAClientsCloseDoNotCostItsUpload) {
  const tls::client_context client(trusting());
  const tls::server_context server(presenting());
  connection plain = sync_wait(connect_on_loopback());
  plain.client.set_send_buffer_size(200'000);
  plain.server.set_receive_buffer_size(20'000);
  const std::string bytes = pattern(200'000);  // More than the server's window.
  event released;
  work_stealing_pool pool({.threads = 1});
  future<> serving = pool.spawn(
      expect_upload(tls::accept(server, slow_transport(std::move(plain.server), released)), bytes));
  tls::stream peer = sync_wait(tls::connect(client, std::move(plain.client), "localhost"));
  sync_wait(peer.write_all(bytes));

  test_executor executor;
  future<> closing = executor.spawn(peer.close());
  executor.advance(1min);
  EXPECT_FALSE(closing.is_ready());
  released.set();
  serving.get();
  executor.block_on(closing);
}

TEST(TlsStream, CloseWaitsForThePeerEvenWhileAReadIsPending) {
  test_executor executor;
  secured ends = executor.block_on(secure_in_memory());
  future<failure> reader = executor.spawn(failure_of(read_all(ends.client)));
  executor.run_until_idle();
  future<> closer = executor.spawn(ends.client.close());
  executor.run_until_idle();
  EXPECT_EQ(sync_wait(failure_of(ends.client.write_all("x"))).code, std::errc::bad_file_descriptor);
  executor.block_on(ends.server.write_all("late, but no cause for a reset"));
  executor.run_until_idle();
  EXPECT_EQ(executor.block_on(reader).code, std::errc::bad_file_descriptor);
  EXPECT_FALSE(closer.is_ready());
  const auto start = executor.now();
  executor.block_on(when_all(closer, ends.server.close()));
  EXPECT_EQ(executor.now(), start);
}

/// A user's stream around another. While `budget` is zero, its writes throw.
class failing_transport {
 public:
  failing_transport(any_stream inner, int& budget) : inner_(std::move(inner)), budget_(&budget) {}

  task<std::size_t> read_some(mutable_buffer buffer) { return inner_.read_some(buffer); }
  task<std::size_t> write_some(const_buffer buffer) {
    if ((*budget_)-- == 0) throw std::domain_error("mine");
    return inner_.write_some(buffer);
  }

 private:
  any_stream inner_;
  int* budget_;
};

IO_TEST(TlsStream, AWriteWhoseExceptionHasNoCountCannotBeRepeated) {
  const tls::client_context client(trusting());
  const tls::server_context server(presenting());
  auto plain = memory_stream::pair();
  int budget = -1;
  task<secured> securing = secure(
      client, server, {failing_transport(std::move(plain.first), budget), std::move(plain.second)});
  secured ends = co_await securing;
  budget = 0;
  const failure first = co_await failure_of(ends.client.write_all("once"));
  const failure second = co_await failure_of(ends.client.write_all("once"));
  EXPECT_EQ(first.what, "mine");
  EXPECT_THAT(second.what, HasSubstr("an earlier write failed part of the way"));
  co_await ends.client.close();
  const failure end = co_await failure_of(read_all(ends.server));
  EXPECT_EQ(end.code, tls::errc::truncated);
}

TEST(TlsStream, ABufferedWriterFinishesOrReportsAFlushThatLeftRecordsUnsent) {
  captured_errors errors;
  test_executor executor({.on_error = errors.handler()});
  secured ends = executor.block_on(secure_in_memory({.capacity = 1000}));
  int budget = -1;
  std::string bytes = pattern(5000);
  const auto cancel_a_flush = [&](buffered_writer& writer) -> task<> {
    co_await writer.write_all(bytes);
    const failure cut = co_await failure_of(with_timeout(writer.flush(), 1s));
    EXPECT_EQ(cut.kind, failure::timeout);
  };
  const auto body = [&]() -> task<> {
    buffered_writer writer(failing_transport(ends.client, budget));
    co_await cancel_a_flush(writer);
    std::string room(bytes.size(), '-');
    co_await when_all(writer.flush(), ends.server.read_exactly(room));
    EXPECT_TRUE(room == bytes);
    co_await cancel_a_flush(writer);
  };
  executor.block_on(body());
  EXPECT_THAT(errors.lines(), ::testing::ElementsAre(HasSubstr("in the middle of a flush")));
}

IO_TEST(TlsStream, ReadsOnWhenOpenSslIsToldToReadAhead) {
  secured ends = co_await secure_in_memory();
  SSL_set_read_ahead(ends.server.native_handle(), 1);
  co_await ends.client.write_all("one");
  co_await send_and_notify(ends.client, "two");
  co_await expect_to_read(ends.server, "onetwo");
}

TEST(TlsStream, CloseWaitsForASilentPeerNoLongerThanASecond) {
  test_executor executor;
  secured ends = executor.block_on(secure_in_memory());
  const auto start = executor.now();
  executor.block_on(ends.client.close());
  EXPECT_EQ(executor.now() - start, 1s);
  executor.block_on(expect_to_read(ends.server, ""));
  executor.block_on(ends.server.close());
  EXPECT_EQ(executor.now() - start, 1s);
}

IO_TEST(TlsStream, CloseAbortsAPendingReadAndStillNotifies) {
  secured ends = co_await secure_on_loopback();
  std::array<char, 1> room{};
  const failure seen = co_await failure_when(ends.server.read_some(room), ends.server.close());
  EXPECT_EQ(seen.code, std::errc::bad_file_descriptor);
  co_await expect_to_read(ends.client, "");
}

TEST(TlsStream, ACloseThatCannotSendWhatWasTakenSaysSoAndCloses) {
  test_executor executor;
  secured ends = executor.block_on(secure_in_memory({.capacity = 1000}));
  const std::string bytes = pattern(100'000);
  const failure cut = executor.block_on(failure_of(with_timeout(ends.client.write_all(bytes), 1s)));
  EXPECT_EQ(cut.bytes, 65'536U);
  const failure closed = executor.block_on(failure_of(with_timeout(ends.client.close(), 1s)));
  EXPECT_EQ(closed.kind, failure::timeout);
  EXPECT_FALSE(ends.client.is_open());
  EXPECT_EQ(executor.block_on(failure_of(read_all(ends.server))).code, tls::errc::truncated);
}

task<> write_with_timeouts(tls::stream& sink, std::string_view rest, unsigned seed, int& timeouts) {
  std::minstd_rand random(seed);
  for (failure seen; !rest.empty() || seen.kind != failure::none;) {
    const std::string_view piece = rest.substr(0, random() % 90'000);
    const auto limit = 1ms * (1 + (random() % 30));
    seen = co_await failure_of(with_timeout(sink.write_all(piece), limit));
    timeouts += seen.kind == failure::timeout ? 1 : 0;
    rest.remove_prefix(seen.kind == failure::none ? piece.size() : seen.bytes);
    co_await sleep_for(1ms * (random() % 20));
  }
}

task<std::string> read_with_timeouts(tls::stream& source, std::size_t size, unsigned seed,
                                     int& timeouts) {
  std::minstd_rand random(seed);
  std::string all(size, '-');
  for (std::span rest(all); !rest.empty();) {
    const std::span room = rest.first(std::min<std::size_t>(rest.size(), 1 + (random() % 20'000)));
    const failure seen = co_await failure_of(with_timeout(source.read_exactly(room), 2ms));
    timeouts += seen.kind == failure::timeout ? 1 : 0;
    rest = rest.subspan(seen.kind == failure::none ? room.size() : seen.bytes);
    co_await sleep_for(1ms * (random() % 10));
  }
  co_return all;
}

TEST(TlsStream, TimeoutsInTheMiddleOfRecordsLoseAndRepeatNothing) {
  const std::string bytes = pattern(400'000);
  for (unsigned seed = 1; seed <= 5; ++seed) {
    test_executor executor;
    secured ends = executor.block_on(secure_in_memory({.capacity = 3000}));
    int late_reads = 0;
    int late_writes = 0;
    const auto both =
        executor.block_on(when_all(read_with_timeouts(ends.server, bytes.size(), seed, late_reads),
                                   write_with_timeouts(ends.client, bytes, seed, late_writes)));
    EXPECT_TRUE(std::get<0>(both) == bytes) << seed;
    EXPECT_GT(late_reads, 0);
    EXPECT_GT(late_writes, 0);
  }
}

TEST(TlsStream, AWriteGoesOnOnceATicketThatCameInPartsIsWhole) {
  // With its certificate in it, the client's ticket needs more than one record of 512 bytes.
  tls::client_options connecting = trusting();
  connecting.certificate = test_root().issue({.rsa_bits = 2048}).certificate();
  tls::server_options accepting = presenting();
  accepting.client_roots = test_root().roots();
  const tls::client_context client(connecting);
  const tls::server_context server(accepting);
  SSL_CTX_set_max_send_fragment(server.native_handle(), 512);
  for (const bool has_reader : {false, true}) {
    test_executor executor;
    secured ends =
        executor.block_on(secure(client, server, memory_stream::pair({.capacity = 600})));
    std::array<char, 1> room{};
    EXPECT_THROW(executor.block_on(with_timeout(ends.client.read_some(room), 1s)), timeout_error);
    ASSERT_EQ(SSL_in_init(ends.client.native_handle()), 1);

    future<> reader;
    if (has_reader) reader = executor.spawn(expect_to_read(ends.client, ""));
    future<> writer = executor.spawn(send_and_notify(ends.client, "text"));
    executor.run_until_idle();
    EXPECT_FALSE(writer.is_ready());
    future<> rest = executor.spawn(ends.server.shutdown_write());
    executor.block_on(when_all(writer, expect_to_read(ends.server, "text")));
    if (!has_reader) reader = executor.spawn(expect_to_read(ends.client, ""));
    executor.block_on(when_all(reader, rest));
  }
}

}  // namespace
}  // namespace weft::testing::io_tests::tls_transfers
