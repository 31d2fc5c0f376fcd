#pragma once

// Asio has no interface for running inside another loop, which takes some of its private members.
// An explicit instantiation may name them. If Asio renames one, this fails to compile.

#include <boost/asio/io_context.hpp>
// These two do not compile unless that comes first.
#include <boost/asio/detail/reactor.hpp>
#include <boost/asio/detail/scheduler.hpp>

#include <weft/coro/detail/futex_mutex.hpp>

#ifndef BOOST_ASIO_HAS_EPOLL
#error "weft: <weft/asio.hpp> needs Asio's epoll reactor. Do not define BOOST_ASIO_DISABLE_EPOLL."
#endif

namespace weft::detail {

namespace net = boost::asio;

/// It destroys the operations that are left in it, and their handlers.
using asio_operations = net::detail::op_queue<net::detail::operation>;

/// As Asio does before it sleeps, asks that the next handler to be queued make the descriptor
/// readable. False if there is one already.
bool try_await_handlers(net::detail::scheduler& scheduler) noexcept;
/// Moves the operations that have ended to `taken`.
void take_ended(net::detail::scheduler& scheduler, asio_operations& taken) noexcept;

int epoll_descriptor_of(net::detail::reactor& reactor) noexcept;
/// Moves the operations that wait for a timer to `taken`. Later ones end at once.
void take_timer_waits(net::detail::reactor& reactor, asio_operations& taken) noexcept;
void cancel_descriptor_waits(net::detail::reactor& reactor) noexcept;

// While nobody polls, the queue always holds the `ReactorEntry`.
template <auto Lock, auto Queue, auto ReactorEntry, auto IsInterrupted>
struct asio_scheduler_internals {
  friend bool try_await_handlers(net::detail::scheduler& scheduler) noexcept {
    const lock_guard guard(scheduler.*Lock);
    if (net::detail::op_queue_access::next((scheduler.*Queue).front()) != nullptr) return false;
    scheduler.*IsInterrupted = false;
    return true;
  }

  friend void take_ended(net::detail::scheduler& scheduler, asio_operations& taken) noexcept {
    take(scheduler, taken);
  }

  // Apart, since g++ 12 refuses the use of a local variable in such a friend.
  static void take(net::detail::scheduler& scheduler, asio_operations& taken) noexcept {
    const lock_guard guard(scheduler.*Lock);
    asio_operations all;
    all.push(scheduler.*Queue);
    while (net::detail::operation* const each = all.front()) {
      all.pop();
      (each == &(scheduler.*ReactorEntry) ? scheduler.*Queue : taken).push(each);
    }
  }
};

template <auto Epoll, auto TimersLock, auto Timers, auto IsShutDown, auto DescriptorsLock,
          auto Descriptors, auto NextDescriptor>
struct asio_reactor_internals {
  friend int epoll_descriptor_of(net::detail::reactor& reactor) noexcept { return reactor.*Epoll; }

  friend void take_timer_waits(net::detail::reactor& reactor, asio_operations& taken) noexcept {
    const lock_guard guard(reactor.*TimersLock);
    reactor.*IsShutDown = true;  // The heap must stay empty: the timers keep their places in it.
    (reactor.*Timers).get_all_timers(taken);
  }

  friend void cancel_descriptor_waits(net::detail::reactor& reactor) noexcept { cancel(reactor); }

  static void cancel(net::detail::reactor& reactor) noexcept {
    const lock_guard guard(reactor.*DescriptorsLock);
    auto* each = (reactor.*Descriptors).first();
    for (; each != nullptr; each = each->*NextDescriptor) {
      reactor.cancel_ops(net::detail::invalid_socket, each);  // It ignores the number.
    }
  }
};

template struct asio_scheduler_internals<
    &net::detail::scheduler::mutex_, &net::detail::scheduler::op_queue_,
    &net::detail::scheduler::task_operation_, &net::detail::scheduler::task_interrupted_>;

template struct asio_reactor_internals<
    &net::detail::reactor::epoll_fd_, &net::detail::reactor::mutex_,
    &net::detail::reactor::timer_queues_, &net::detail::reactor::shutdown_,
    &net::detail::reactor::registered_descriptors_mutex_,
    &net::detail::reactor::registered_descriptors_, &net::detail::reactor::descriptor_state::next_>;

}  // namespace weft::detail
