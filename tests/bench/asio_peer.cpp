#include "asio_peer.hpp"

#include <chrono>
#include <thread>
#include <utility>
#include <vector>

// Boost 1.81 uses std::exchange without including <utility>, so these come after it.
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>

#include "harness.hpp"

namespace bench::with_asio {

namespace asio = boost::asio;

std::int64_t execute(std::int64_t count) {
  tally ran;
  asio::thread_pool pool(workers);
  for (std::int64_t i = 0; i < count; ++i) asio::post(pool, [&ran] { ++ran; });
  pool.join();
  return ran;
}

std::int64_t execute_on_strands(std::int64_t count, std::int64_t strand_count) {
  tally ran;
  asio::io_context context(workers);
  std::vector<std::jthread> threads;
  auto busy = asio::make_work_guard(context);
  threads.reserve(static_cast<std::size_t>(workers));
  for (int i = 0; i < workers; ++i) threads.emplace_back([&context] { context.run(); });
  std::vector<asio::strand<asio::io_context::executor_type>> strands;
  strands.reserve(static_cast<std::size_t>(strand_count));
  for (std::int64_t i = 0; i < strand_count; ++i) strands.push_back(asio::make_strand(context));
  for (std::int64_t i = 0; i < count; ++i) {
    asio::post(strands[static_cast<std::size_t>(i % strand_count)], [&ran] { ++ran; });
  }
  busy.reset();
  threads.clear();
  return ran;
}

std::int64_t arm_and_cancel(std::span<const std::chrono::microseconds> delays) {
  using clock = std::chrono::steady_clock;
  using timer =
      asio::basic_waitable_timer<clock, asio::wait_traits<clock>, asio::io_context::executor_type>;
  std::int64_t cancelled = 0;
  asio::io_context context(1);
  std::vector<timer> timers;
  timers.reserve(delays.size());
  for (const std::chrono::microseconds delay : delays) {
    timers.emplace_back(context, delay).async_wait([&cancelled](boost::system::error_code error) {
      cancelled += error == asio::error::operation_aborted ? 1 : 0;
    });
  }
  for (timer& each : timers) each.cancel();
  context.run();
  return cancelled;
}

}  // namespace bench::with_asio
