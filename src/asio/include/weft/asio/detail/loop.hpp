#pragma once

// The execution context of an `asio_executor`, in which Asio keeps its timers and its own sockets.
//
// Asio gives those a thread unless the context is an `io_context`, and the services behind them
// cannot be replaced. So this is an `io_context` that nobody runs. Instead, a job waits for its
// epoll descriptor, which holds its timerfd too, and then polls it.

#include <boost/asio/io_context.hpp>

#include <memory>

#include <weft/asio/detail/context_watch.hpp>
#include <weft/asio/detail/internals.hpp>
#include <weft/detail/guest_loop.hpp>
#include <weft/io/descriptor.hpp>

namespace weft::detail {

class asio_loop final : public guest_loop, public net::io_context {
 public:
  static std::shared_ptr<guest_loop> make() { return std::make_shared<asio_loop>(); }

  asio_loop() {
    scheduler_.init_task();
    scheduler_.work_started();  // Or it would stop whenever it has nothing to do.
    interrupt();
  }

  /// Asio's `shutdown` does as much, but takes no lock against the threads that use those objects.
  void drop_waits() noexcept override {
    watch_->end();
    asio_operations dropped;
    take_timer_waits(reactor_, dropped);
    cancel_descriptor_waits(reactor_);
    take_ended(scheduler_, dropped);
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
  std::shared_ptr<context_watch> watch_ = context_watch::of(context_);
  io::descriptor events_ = io::descriptor::duplicate(epoll_descriptor_of(reactor_));
};

}  // namespace weft::detail
