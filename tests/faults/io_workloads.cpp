#include <gtest/gtest.h>

#include <array>
#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weft/io.hpp>

#include "faults/workloads.hpp"

namespace weft::testing {
namespace {

constexpr std::string_view sentence = "a line that is too long for a short string";

task<> say_sentence(io::stream& sink) { co_await sink.write_all(sentence, "\n"); }

task<> expect_sentence(io::stream& source) {
  io::buffered_reader reader(source);
  const std::optional<std::string> line = co_await reader.read_line();
  EXPECT_TRUE(line == sentence);
}

task<> say_elsewhere(executor& away, io::stream& sink) {
  co_await away.schedule();
  co_await say_sentence(sink);
}

task<> talk_over_tcp(executor& away) {
  io::tcp_listener listener = io::tcp_listener::bind("127.0.0.1", 0);
  auto [server, client] = co_await when_all(
      listener.accept(), io::tcp_stream::connect("127.0.0.1", listener.local_endpoint().port()));
  const std::array refusing_and_live{io::endpoint("127.0.0.2", listener.local_endpoint().port()),
                                     listener.local_endpoint()};
  const io::tcp_stream raced = co_await io::tcp_stream::connect(refusing_and_live);
  EXPECT_EQ(raced.remote_endpoint(), refusing_and_live[1]);
  co_await when_all(expect_sentence(server), say_elsewhere(away, client));
  co_await client.close();
}

task<> talk_over_pipe_and_udp(executor& away) {
  std::pair<io::descriptor, io::descriptor> ends = io::descriptor::pipe();
  co_await when_all(expect_sentence(ends.first), say_elsewhere(away, ends.second));

  io::udp_socket socket = io::udp_socket::bind("127.0.0.1", 0);
  const io::endpoint own = socket.local_endpoint();
  co_await socket.send_to(sentence, own);
  std::array<char, 64> room{};
  const io::datagram received = co_await socket.receive_from(room);
  EXPECT_EQ(received.size, sentence.size());

  const std::array<io::outgoing_datagram, 2> outgoing{{{sentence, own}, {sentence, own}}};
  const std::size_t sent = co_await socket.send_many(outgoing);
  const std::array<io::mutable_buffer, 2> rooms{room, room};
  const std::vector<io::datagram> batch = co_await socket.receive_many(rooms);
  EXPECT_EQ(batch.size(), sent);
}

task<> say_buffered(io::any_stream sink) {
  io::buffered_writer writer(std::move(sink), {.capacity = 64});
  try {
    co_await writer.write_all(sentence, "\n");
    co_await writer.flush();
  } catch (...) {
    writer.discard();
    throw;
  }
}

task<> expect_record(io::any_stream source) {
  io::buffered_reader reader(std::move(source));
  const std::optional<std::string> record = co_await reader.read_until("\n", 100);
  EXPECT_TRUE(record == sentence);
}

task<> talk_through_buffers() {
  auto memory = io::memory_stream::pair({.capacity = 8});
  co_await when_all(expect_record(memory.first), say_buffered(memory.second));
  co_await memory.first.close();
  auto sockets = io::unix_stream::pair();
  co_await when_all(expect_record(sockets.first), say_buffered(sockets.second));
}

task<> copy_between_pipes(executor& away) {
  std::pair<io::descriptor, io::descriptor> from = io::descriptor::pipe();
  std::pair<io::descriptor, io::descriptor> to = io::descriptor::pipe();
  co_await when_all(say_elsewhere(away, from.second), expect_sentence(to.first),
                    io::copy_exactly(from.first, to.second, sentence.size() + 1));
}

task<> read_own_program() {
  const std::filesystem::path path = "/proc/self/exe";
  io::file program = co_await io::file::open(path);
  std::array<char, 3> magic{};
  co_await program.read_exactly_at(1, magic);
  EXPECT_TRUE(magic == (std::array{'E', 'L', 'F'}));
  co_await program.close();
}

task<> catch_signal() {
  io::signal_set signals{SIGUSR1};
  EXPECT_EQ(std::raise(SIGUSR1), 0);
  const int caught = co_await signals.wait();
  EXPECT_EQ(caught, SIGUSR1);
}

task<> read_or_give_up(io::descriptor& silent, io::descriptor& source) {
  std::array<char, 64> room{};
  const auto chosen = co_await select(silent.wait_readable(), source.read_some(room),
                                      sleep_for(std::chrono::hours(1)));
  EXPECT_EQ(std::get<1>(chosen), sentence.size() + 1);
}

task<> say_later(io::stream& sink) {
  co_await sleep_for(std::chrono::microseconds(10));
  co_await say_sentence(sink);
}

task<> select_among_pipes() {
  std::pair<io::descriptor, io::descriptor> silent = io::descriptor::pipe();
  std::pair<io::descriptor, io::descriptor> used = io::descriptor::pipe();
  co_await when_all(read_or_give_up(silent.first, used.first), say_later(used.second));
}

task<> wait_for_another_library(executor& away) {
  const int called_back =
      co_await from_callback<int>([](promise<int>& done) { done.set_value(7); });
  EXPECT_EQ(called_back, 7);
  std::pair<io::descriptor, io::descriptor> ends = io::descriptor::pipe();
  co_await when_all(io::wait_readable(ends.first.native_handle()),
                    say_elsewhere(away, ends.second));
}

void run_loop_beside_a_pool(job_tracker& jobs) {
  work_stealing_pool pool({.threads = 1});
  run_loop loop;
  jobs.expect_run([&](job_tracker::marker mark) { return loop.submit(std::move(mark)); });
  future<> waiting = loop.spawn(wait_for_another_library(pool));
  loop.shutdown();
  loop.run();
  waiting.get();
}

template <task<> (*Talk)(executor&)>
void between_two_pools(job_tracker& jobs) {
  thread_pool bounded({.core_threads = 1});
  work_stealing_pool stealing({.threads = 2});
  jobs.complete(stealing, Talk(bounded));
  // The pools work on, whatever became of the I/O.
  jobs.expect_run([&](job_tracker::marker mark) { return stealing.submit(std::move(mark)); });
}

template <task<> (*Work)()>
void on_one_worker(job_tracker& jobs) {
  work_stealing_pool pool({.threads = 1});
  jobs.complete(pool, Work());
}

}  // namespace

constexpr std::array<workload, 8> io_workloads{{
    {"Tcp", &between_two_pools<&talk_over_tcp>},
    {"PipeAndUdp", &between_two_pools<&talk_over_pipe_and_udp>},
    {"Buffers", &on_one_worker<&talk_through_buffers>},
    {"Copy", &between_two_pools<&copy_between_pipes>},
    {"File", &on_one_worker<&read_own_program>},
    {"Signal", &on_one_worker<&catch_signal>},
    {"RunLoop", &run_loop_beside_a_pool},
    {"Select", &on_one_worker<&select_among_pipes>},
}};

}  // namespace weft::testing
