#pragma once

#include <boost/asio/async_result.hpp>

#include <type_traits>
#include <utility>

#include <weft/asio/detail/spawned_job.hpp>
#include <weft/executor.hpp>

namespace weft {

/// `target.spawn(body)` as an Asio operation, for any completion token. In an `asio::awaitable`:
/// `co_await weft::async_spawn(pool, work(), asio::use_awaitable)`.
///
/// The handler takes `(std::exception_ptr, T)`, or only the former for void. A `T` that has no
/// default constructor comes in a `std::optional`. A refusal comes as `rejected_error`.
///
/// Resumes on: the handler's executor, which has outstanding work meanwhile. A handler without one
/// runs on the thread that ends the job, or on Asio's system executor if the job never ran or was
/// over before this call.
/// Cancellation: `cancellation_type::terminal` cancels the job, whose real outcome is given.
/// Shutdown: if the handler's `io_context` is destroyed, so is the handler. The job is cancelled
/// but not waited for, so where that can happen it must own all that it uses.
template <awaitable A,
          boost::asio::completion_token_for<detail::spawn_signature<await_result_t<A>>> Token>
auto async_spawn(executor& target, A&& body, Token&& token) {
  static_assert(!std::is_lvalue_reference_v<A> || detail::is_task<A>,
                "weft: the executor must own what it runs. Pass it with std::move.");
  using result = await_result_t<A>;
  return boost::asio::async_initiate<Token, detail::spawn_signature<result>>(
      detail::spawn_initiation(target), token, detail::as_task(std::forward<A>(body)));
}

}  // namespace weft
