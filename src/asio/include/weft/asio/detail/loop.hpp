#pragma once

// The execution context of an `asio_executor`, in which Asio keeps its timers and its own sockets.
//
// Asio gives those a thread unless the context is an `io_context`, and the services behind them
// cannot be replaced. So this is an `io_context` that nobody runs. Instead, a job waits for its
// epoll descriptor, which holds its timerfd too, and then polls it.

#include <boost/asio/io_context.hpp>
// These two do not compile unless that comes first.
#include <boost/asio/detail/reactor.hpp>
#include <boost/asio/detail/scheduler.hpp>

#include <memory>

#include <weft/detail/guest_loop.hpp>
#include <weft/io/descriptor.hpp>

#ifndef BOOST_ASIO_HAS_EPOLL
#error "weft: <weft/asio.hpp> needs Asio's epoll reactor. Do not define BOOST_ASIO_DISABLE_EPOLL."
#endif

namespace weft::detail {

namespace net = boost::asio;

/// Asio has no interface for running inside another loop, which takes four of its private members.
/// An explicit instantiation may name them. If Asio renames one, this fails to compile.
template <auto Descriptor, auto Lock, auto Queue, auto IsInterrupted>
struct asio_internals {
  friend int epoll_descriptor_of(net::detail::reactor& reactor) noexcept {
    return reactor.*Descriptor;
  }

  /// As Asio does before it sleeps, asks that the next handler to be queued make the descriptor
  /// readable. False if there is one already.
  friend bool try_await_handlers(net::detail::scheduler& scheduler) noexcept {
    const lock_guard guard(scheduler.*Lock);
    // While nobody polls, the reactor itself is always in the queue.
    if (net::detail::op_queue_access::next((scheduler.*Queue).front()) != nullptr) return false;
    scheduler.*IsInterrupted = false;
    return true;
  }
};

int epoll_descriptor_of(net::detail::reactor& reactor) noexcept;
bool try_await_handlers(net::detail::scheduler& scheduler) noexcept;

template struct asio_internals<&net::detail::reactor::epoll_fd_, &net::detail::scheduler::mutex_,
                               &net::detail::scheduler::op_queue_,
                               &net::detail::scheduler::task_interrupted_>;

class asio_loop final : public guest_loop, public net::io_context {
 public:
  static std::shared_ptr<guest_loop> make() { return std::make_shared<asio_loop>(); }

  asio_loop() {
    scheduler_.init_task();
    scheduler_.work_started();  // Or it would stop whenever it has nothing to do.
    interrupt();
  }

  void close() noexcept override { shutdown(); }

 private:
  static constexpr int most_handlers_at_once = 64;

  task<> serve_once() override {
    co_await events_.wait_readable();
    try {
      for (int count = 0; count < most_handlers_at_once && poll_one() != 0;) ++count;
    } catch (...) {
      interrupt();
      throw;
    }
    if (!try_await_handlers(scheduler_)) interrupt();
  }

  void interrupt() noexcept override { reactor_.interrupt(); }

  net::execution_context& context_ = *this;
  net::detail::scheduler& scheduler_ = net::use_service<net::detail::scheduler>(context_);
  net::detail::reactor& reactor_ = net::use_service<net::detail::reactor>(context_);
  io::descriptor events_ = io::descriptor::duplicate(epoll_descriptor_of(reactor_));
};

}  // namespace weft::detail
