#pragma once

// Which executor an Asio operation belongs to. A completion token is not told.

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/system_executor.hpp>
#include <boost/asio/use_future.hpp>

#include <memory>
#include <type_traits>
#include <typeinfo>

#include <weft/asio/detail/context_watch.hpp>
#include <weft/asio/executor.hpp>

namespace weft::detail {

struct unknown_executor {};

/// Newer initiations say. Older ones lie in a token adapter's wrapper or, in Beast, are passed a
/// pointer to the stream or to the state of a WebSocket.
template <class Initiation, class... Args>
auto executor_of_operation(const Initiation& initiation, const Args&... args) {
  if constexpr (requires { initiation.get_executor(); }) {
    return initiation.get_executor();
  } else if constexpr (requires { initiation.initiation_; }) {
    return executor_of_operation(initiation.initiation_, args...);
  } else if constexpr (sizeof...(Args) == 0) {
    return unknown_executor();
  } else {
    return [](const auto& first, const auto&... /*rest*/) {
      if constexpr (requires { first->get_executor(); }) {
        return first->get_executor();
      } else if constexpr (requires { first->stream().get_executor(); }) {
        return first->stream().get_executor();
      } else {
        return unknown_executor();
      }
    }(args...);
  }
}

/// Asio's default, and that of `use_future`. Even to ask for their context starts threads.
template <class Executor>
constexpr bool is_system_executor = std::is_same_v<Executor, net::system_executor>;
template <class T, class Blocking>
constexpr bool is_system_executor<net::detail::promise_executor<T, Blocking>> = true;

template <class Executor>
concept io_executor =
    std::is_constructible_v<net::any_io_executor, const Executor&> && !is_system_executor<Executor>;

template <class Executor>
const Executor* target_of(const net::any_io_executor& erased) noexcept {
  // Boost 1.81's `target` does not check.
  return erased.target_type() == typeid(Executor) ? erased.target<Executor>() : nullptr;
}

/// That of the context of `executor`. Null if there is none that a user could destroy.
template <class Executor>
std::shared_ptr<context_watch> watch_of(const Executor& executor) {
  if constexpr (io_executor<Executor> && !std::is_same_v<Executor, asio_executor>) {
    const net::any_io_executor& erased = executor;
    if (target_of<asio_executor>(erased) == nullptr) {
      return context_watch::of(net::query(erased, net::execution::context));
    }
  }
  return nullptr;
}

/// Null unless `executor` is an `asio_executor`, or a strand on one.
inline std::shared_ptr<handler_queue> queue_below(const net::any_io_executor& executor) {
  if (const auto* const own = target_of<asio_executor>(executor)) {
    return asio_executor_access::queue(*own);
  }
  if (const auto* const strand = target_of<net::strand<asio_executor>>(executor)) {
    return asio_executor_access::queue(strand->get_inner_executor());
  }
  const auto* const strand = target_of<net::strand<net::any_io_executor>>(executor);
  return strand != nullptr ? queue_below(strand->get_inner_executor()) : nullptr;
}

}  // namespace weft::detail
