#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <string>
#include <utility>

#include <weft/coro/cancellation.hpp>
#include <weft/coro/detail/checks.hpp>
#include <weft/coro/event.hpp>
#include <weft/coro/scope.hpp>
#include <weft/coro/semaphore.hpp>
#include <weft/coro/sleep.hpp>
#include <weft/coro/when_any.hpp>
#include <weft/io/serve.hpp>

#include "reactor/reactor.hpp"
#include "sockets/socket.hpp"

namespace weft::detail {
namespace {

constexpr std::chrono::milliseconds first_back_off{10};
constexpr std::chrono::milliseconds longest_back_off{500};
/// More than a default backlog holds. Without a bound, a flood could keep a drain from going on.
constexpr int most_accepted_in_drain = 8192;

void warn(const std::string& message) { reactor::current().host().log_io_warning(message); }

/// True, and says so in the log, if `error` is a shortage that may pass.
bool note_shortage(const std::system_error& error) {
  const std::error_code code = error.code();
  if (code != std::errc::too_many_files_open && code != std::errc::too_many_files_open_in_system &&
      code != std::errc::no_buffer_space && code != std::errc::not_enough_memory) {
    return false;
  }
  warn(std::string("serve is backing off: ") + error.what());
  return true;
}

}  // namespace

/// One call of `serve`.
class server {
 public:
  server(shared_descriptor listener, erased_handler handler, io::serve_options options,
         std::stop_token drain)
      : listener_(std::move(listener)),
        handler_(std::move(handler)),
        grace_period_(options.grace_period),
        drain_(std::move(drain)),
        slots_(above_zero(options.max_connections, "max_connections")) {
    not_negative(grace_period_.get().count(), "grace_period");
  }

  task<> run_connections() {
    const auto body = [this](scope& handlers) { return accept_and_drain(handlers); };
    co_await with_scope(body);
  }

  task<> outlast_grace_period() {
    co_await drain_begun_.wait();
    co_await sleep_for(grace_period_);
  }

  void log_cut_connections() const {
    const std::int64_t count = cut_connections_.load(std::memory_order_relaxed);
    if (count == 0) return;
    warn("serve's grace period ran out; connections cancelled: " + std::to_string(count));
  }

 private:
  task<> accept_and_drain(scope& handlers) {
    try {
      task<> accepting = with_stop_token(accept_for_ever(handlers), drain_);
      co_await accepting;
    } catch (const cancelled_error&) {
      throw_if_stop_requested();
    }
    accept_backlog(handlers);
    co_await descriptor_state::close(listener_);
    draining_.request_stop();
    drain_begun_.set();
  }

  task<> accept_for_ever(scope& handlers) {
    for (std::chrono::milliseconds pause = first_back_off;;) {
      semaphore::guard slot = co_await slots_.acquire();
      try {
        shared_descriptor accepted = co_await accept_connection(listener_);
        handlers.spawn(run_connection(std::move(accepted), std::move(slot)));
        pause = first_back_off;
        continue;
      } catch (const std::system_error& error) {
        if (!note_shortage(error)) throw;
      }
      // The connection stays queued, so another try at once would only spin.
      co_await sleep_for(pause);
      pause = std::min(2 * pause, longest_back_off);
    }
  }

  /// These peers think that they are connected, and closing the listener would reset them.
  void accept_backlog(scope& handlers) {
    try {
      for (int i = 0; i < most_accepted_in_drain; ++i) {
        shared_descriptor accepted = accept_queued(listener_);
        if (accepted == nullptr) return;
        handlers.spawn(run_connection(std::move(accepted), semaphore::guard()));
      }
    } catch (const std::system_error& error) {
      if (!note_shortage(error)) throw;
    }
  }

  task<> run_connection(shared_descriptor accepted, semaphore::guard slot) {
    try {
      if (!slot) slot = co_await slots_.acquire();
      task<> handling = handler_(std::move(accepted), draining_.get_token());
      co_await handling;
    } catch (const cancelled_error&) {
      if (stop_requested()) {
        cut_connections_.fetch_add(1, std::memory_order_relaxed);
      } else {
        this_thread.home->report(std::current_exception());
      }
    } catch (...) {
      this_thread.home->report(std::current_exception());
    }
  }

  shared_descriptor listener_;
  erased_handler handler_;
  any_duration grace_period_;
  std::stop_token drain_;
  semaphore slots_;
  std::stop_source draining_;
  event drain_begun_;
  std::atomic<std::int64_t> cut_connections_{0};  // Relaxed: it is read after the handlers' join.
};

task<> serve_connections(shared_descriptor listener, erased_handler handler,
                         io::serve_options options, std::stop_token drain) {
  server running(std::move(listener), std::move(handler), options, std::move(drain));
  auto race = when_any(running.run_connections(), running.outlast_grace_period());
  co_await race;
  throw_if_stop_requested();  // Handlers that were cancelled during a drain end quietly.
  running.log_cut_connections();
}

}  // namespace weft::detail
