// How a `tls_connection` ends: by `close`, with its owner, or with a handler of `serve`.

#include <chrono>

#include <weft/coro/sleep.hpp>
#include <weft/io/detail/tcp_transport.hpp>

#include "connection.hpp"

namespace weft::detail {
namespace {

constexpr auto linger_limit = std::chrono::seconds(1);

bool is_running_in(const stop_node* scope) noexcept {
  const stop_node* above = this_thread.scope;
  while (above != nullptr && above != scope) above = above->parent();
  return above != nullptr;
}

}  // namespace

/// Even a peer with nothing to say sends session tickets and a `close_notify`. TCP would answer
/// those with a reset once we have closed, and drop what it has yet to deliver. Fails only if the
/// peer turns out to have refused us.
task<> tls_connection::linger() {
  for (;;) {
    const timeout_scope timer(linger_limit);
    status ended = co_await try_await(await_peers_end());
    const lock_guard lock(lock_);
    if (engine_.was_refused()) ended.throw_if_failed();
    const bool is_late = ended.is_cancelled() && !timer.explain(ended).is_cancelled();
    if (!is_late || !expects_tickets_) co_return;
    if (!has_undelivered_output(stream_access::state(transport_).get())) co_return;
  }
}

task<> tls_connection::close_in_order() {
  {
    stream_use writing(this, "close", sides::writing, true);
    // Another task is writing, or the stream has failed and has said so.
    if (!writing.begin().ok() || writer_ == writer::broken) co_return;
    if (inspect([](const tls_engine& engine) { return engine.has_failed(); })) co_return;
    status notified = co_await try_await(shutdown_write());
    // Otherwise nothing is lost: the peer has left first, and may have said why.
    if (notified.is_cancelled() || writer_ == writer::behind) co_await propagate(notified);
  }
  status lingered = co_await try_await(linger());
  co_await propagate(lingered);
}

task<> tls_connection::prepare_close() {
  {
    const lock_guard lock(lock_);
    is_closing_ = true;
  }
  status ended = co_await try_await(close_in_order());
  status closed = co_await try_await(transport_.close());
  co_await propagate(ended);
  co_await propagate(closed);
}

void tls_connection::abort_pending() noexcept {
  if (const shared_stream& below = stream_access::state(transport_)) below->release();
}

// Each exchange pairs with the other: whoever comes second sees all that the first has done.

bool tls_connection::take_back() noexcept {
  return lent_to_.exchange(nullptr, std::memory_order_acq_rel) == nullptr;
}

void tls_connection::release() noexcept {
  const stop_node* const handler = lent_to_.exchange(nullptr, std::memory_order_acq_rel);
  if (!is_running_in(handler) || is_in_use()) stream_state::release();
}

}  // namespace weft::detail
