// Steps that cross the bridge to Asio.

#include "stress/branch.hpp"

#ifdef WEFT_STRESS_HAS_ASIO

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>

#include <chrono>
#include <cstddef>
#include <system_error>
#include <thread>
#include <utility>

#include <weft/asio.hpp>

#include "stress/transfer.hpp"

namespace weft::stress {
namespace {

/// Awaits an operation on an `asio_executor` of `base`. An end that the shutdown of `base` explains
/// becomes a cancellation.
template <class T>
task<T> unless_shut_down(const executor& base, task<T> operation) {
  const stays_home guard;
  try {
    co_return co_await operation;
  } catch (const boost::system::system_error& error) {
    check(error.code() == boost::asio::error::operation_aborted, error.what());
  } catch (const std::system_error& error) {
    check(error.code() == std::errc::owner_dead, error.what());
  }
  check(base.is_shutdown(), "only a shutdown aborts an operation that nobody has cancelled");
  throw cancelled_error();
}

/// A weft stream again, whose calls go through an `asio_stream`.
class bridged_stream {
 public:
  bridged_stream(executor& base, io::any_stream inner)
      : base_(&base), stream_(asio_executor(base), std::move(inner)) {}

  task<std::size_t> read_some(io::mutable_buffer buffer) {
    const boost::asio::mutable_buffer room(buffer.bytes().data(), buffer.bytes().size());
    return unless_shut_down(*base_, stream_.async_read_some(room, use_task));
  }
  task<std::size_t> write_some(io::const_buffer buffer) {
    const boost::asio::const_buffer bytes(buffer.bytes().data(), buffer.bytes().size());
    return unless_shut_down(*base_, stream_.async_write_some(bytes, use_task));
  }

 private:
  executor* base_;
  asio_stream stream_;
};

task<> expect_on_time(task<> waiting, std::chrono::steady_clock::time_point due) {
  const stays_home guard;
  co_await waiting;
  check(std::chrono::steady_clock::now() >= due, "no timer of Asio's ends early");
}

task<> wait_on_weft(branch& self) {
  executor& base = self.shared.any_executor(self.rng);
  using clock = std::chrono::steady_clock;
  boost::asio::basic_waitable_timer<clock, boost::asio::wait_traits<clock>, asio_executor> timer(
      asio_executor(base), self.rng.short_duration());
  task<> waiting =
      expect_on_time(unless_shut_down(base, timer.async_wait(use_task)), timer.expiry());
  co_await maybe_cut_short(self.shared, self.rng.split(), std::move(waiting));
}

task<> wait_on_io_context(branch& self) {
  boost::asio::io_context context;
  std::jthread runner;  // Joined just after `busy` has let it go.
  const auto busy = boost::asio::make_work_guard(context);
  runner = std::jthread([&context] { context.run(); });
  boost::asio::steady_timer timer(context, self.rng.short_duration());
  task<> waiting = expect_on_time(timer.async_wait(use_task), timer.expiry());
  co_await maybe_cut_short(self.shared, self.rng.split(), std::move(waiting));
}

task<> spawn_through_asio(executor& target, branch tree) {
  const stays_home guard;
  co_await async_spawn(target, grow(std::move(tree)), use_task);
}

}  // namespace

task<> talk_through_asio(branch self) {
  std::pair<io::unix_stream, io::unix_stream> ends = io::unix_stream::pair();
  ends.first.set_send_buffer_size(1);  // The least that the kernel allows, so that writes wait.
  io::any_stream sink = bridged_stream(self.shared.any_executor(self.rng), ends.first);
  io::any_stream source = bridged_stream(self.shared.any_executor(self.rng), ends.second);
  co_await transfer(self, sink, source);
}

task<> await_asio_timer(branch self) {
  task<> waiting = self.rng.one_in(2) ? wait_on_weft(self) : wait_on_io_context(self);
  co_await waiting;
}

task<> await_asio_spawn(branch self) {
  task<> spawning = spawn_through_asio(self.shared.any_unbounded(self.rng), self.child());
  co_await maybe_cut_short(self.shared, self.rng.split(), std::move(spawning));
}

}  // namespace weft::stress

#endif
