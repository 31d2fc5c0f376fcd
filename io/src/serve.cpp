#include <atomic>
#include <chrono>
#include <exception>
#include <new>
#include <string>
#include <utility>

#include <weft/coro/cancellation.hpp>
#include <weft/coro/detail/cancel_scope.hpp>
#include <weft/coro/detail/checks.hpp>
#include <weft/coro/event.hpp>
#include <weft/coro/scope.hpp>
#include <weft/coro/semaphore.hpp>
#include <weft/coro/sleep.hpp>
#include <weft/coro/when_any.hpp>
#include <weft/detail/poller.hpp>
#include <weft/io/serve.hpp>

#include "back_off.hpp"
#include "stop_source_pool.hpp"
#include "system.hpp"

namespace weft::detail {
namespace {

/// Connections that are accepted in one go. One for each turn would let a backlog build up beside
/// many busy tasks.
constexpr int accepted_per_turn = 64;
/// More than a default backlog holds. Without a bound, a flood could keep a drain from going on.
constexpr int most_accepted_in_drain = 8192;

back_off fresh_back_off() noexcept {
  return back_off(std::chrono::milliseconds(10), std::chrono::milliseconds(500));
}

/// In a `catch`: logs the exception if it is a shortage that may pass, and rethrows any other.
void tolerate_shortage() {
  try {
    throw;
  } catch (const std::system_error& error) {
    if (!is_shortage(error.code())) throw;
    log_io_warning("serve is backing off", error.what());
  } catch (const std::bad_alloc&) {
    log_io_warning("serve is backing off", "out of memory");
  }
}

}  // namespace

/// One call of `serve`.
class server {
 public:
  server(acceptor& source, io::serve_options options, std::stop_token drain)
      : source_(source),
        grace_period_(options.grace_period),
        drain_(std::move(drain)),
        slots_(above_zero(options.max_connections, "max_connections")) {
    not_negative(grace_period_.get().count(), "grace_period");
  }

  task<> run_connections() {
    const auto body = [this](scope& handlers) { return accept_and_drain(handlers); };
    status ended = co_await try_await(with_scope(body));
    co_await propagate(ended);
  }

  task<> outlast_grace_period() {
    status ended = co_await try_await(drain_begun_.wait());
    if (ended.ok()) ended = co_await try_await(sleep_for(grace_period_));
    co_await propagate(ended);
  }

  void log_cut_connections() const {
    const std::int64_t count = cut_connections_.load(std::memory_order_relaxed);
    if (count == 0) return;
    log_io_warning("serve's grace period ran out; connections cancelled", std::to_string(count));
  }

 private:
  task<> accept_and_drain(scope& handlers) {
    task<> accepting = with_stop_token(accept_for_ever(handlers), drain_);
    status ended = co_await try_await(accepting);
    if (ended.is_cancelled()) ended = stop_status();  // Unless it is ours, it is the drain.
    co_await propagate(ended);
    accept_backlog(handlers);
    co_await source_.close();
    draining_.request_stop();
    drain_begun_.set();
  }

  task<> accept_for_ever(scope& handlers) {
    for (back_off shortage = fresh_back_off();;) {
      status_or<semaphore::guard> acquired = co_await try_await(slots_.acquire());
      semaphore::guard slot = co_await propagate(acquired);
      try {
        stop_source_pool::loan draining = draining_.borrow();
        task<task<>> accepting = source_.accept(draining->get_token());
        status_or<task<>> accepted = co_await try_await(accepting);
        status ended = accepted.take_status();
        if (ended.is_cancelled()) co_await propagate(ended);
        ended.throw_if_failed();
        handlers.spawn(run_connection(accepted.take(), std::move(slot), std::move(draining)));
        shortage = fresh_back_off();
        accept_more(handlers);
        continue;
      } catch (...) {
        tolerate_shortage();
      }
      // The connection stays queued, so another try at once would only spin.
      status slept = co_await try_await(shortage.pause());
      co_await propagate(slept);
    }
  }

  void accept_more(scope& handlers) {
    for (int i = 1; i < accepted_per_turn; ++i) {
      semaphore::guard slot = slots_.try_acquire();
      if (!slot || !spawn_queued(handlers, std::move(slot))) return;
    }
  }

  /// These peers think that they are connected, and closing the listener would reset them.
  void accept_backlog(scope& handlers) {
    try {
      for (int i = 0; i < most_accepted_in_drain; ++i) {
        if (!spawn_queued(handlers, semaphore::guard())) return;
      }
    } catch (...) {
      tolerate_shortage();
    }
  }

  /// False if no connection is queued.
  bool spawn_queued(scope& handlers, semaphore::guard slot) {
    stop_source_pool::loan draining = draining_.borrow();
    task<> accepted = source_.accept_queued(draining->get_token());
    if (!accepted.valid()) return false;
    handlers.spawn(run_connection(std::move(accepted), std::move(slot), std::move(draining)));
    return true;
  }

  task<> run_connection(task<> handling, semaphore::guard slot,
                        [[maybe_unused]] stop_source_pool::loan draining) {
    // Or each wait would take the lock of the scope that all connections share.
    cancel_scope own;
    own.use_parents_token();  // A handler may pass it to work that outlives the connection.
    status ended;
    if (!slot) {
      status_or<semaphore::guard> acquired = co_await try_await(slots_.acquire());
      if (acquired.ok()) slot = acquired.take();
      ended = acquired.take_status();
    }
    if (ended.ok()) ended = co_await try_await(handling);
    if (ended.is_cancelled() && stop_requested()) {
      cut_connections_.fetch_add(1, std::memory_order_relaxed);
      drop_failure(std::move(ended));
    } else if (!ended.ok()) {
      this_thread.home->report(ended.take_exception());
    }
  }

  acceptor& source_;
  any_duration grace_period_;
  std::stop_token drain_;
  semaphore slots_;
  stop_source_pool draining_;
  event drain_begun_;
  std::atomic<std::int64_t> cut_connections_{0};  // Relaxed: it is read after the handlers' join.
};

task<> serve_connections(acceptor& source, io::serve_options options, std::stop_token drain) {
  server running(source, options, std::move(drain));
  auto race = when_any(running.run_connections(), running.outlast_grace_period());
  auto ended = co_await try_await(race);
  static_cast<void>(co_await propagate(ended));
  co_await propagate(stop_status());  // Handlers that were cancelled during a drain end quietly.
  running.log_cut_connections();
}

}  // namespace weft::detail
