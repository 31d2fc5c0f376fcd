#include "thread_pool/pool_limits.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

#include <weft/coro/detail/checks.hpp>

namespace weft::detail {
namespace {

pool_limits validated(pool_limits limits) {
  not_negative(limits.core_threads, "core_threads");
  above_zero(limits.max_threads, "max_threads");
  if (limits.max_threads < limits.core_threads) {
    throw std::invalid_argument("weft: max_threads (" + std::to_string(limits.max_threads) +
                                ") must not be below core_threads (" +
                                std::to_string(limits.core_threads) + ")");
  }
  if (limits.keep_alive.count() < 0) {
    throw std::invalid_argument("weft: keep_alive must not be negative");
  }
  if (limits.allow_core_timeout && limits.keep_alive.count() == 0) {
    throw std::invalid_argument("weft: allow_core_timeout needs a keep_alive above zero");
  }
  const auto* const handler = std::get_if<rejection_handler>(limits.on_reject.get());
  if (handler != nullptr && !*handler) {
    throw std::invalid_argument("weft: on_reject must not be an empty handler");
  }
  return limits;
}

}  // namespace

pool_limits pool_limits::from(const thread_pool_options& options) {
  return validated({.core_threads = options.core_threads,
                    .max_threads = options.max_threads,
                    .keep_alive = options.keep_alive.get(),
                    .allow_core_timeout = options.allow_core_timeout,
                    .growth = options.growth,
                    .queue = options.queue,
                    .on_reject = std::make_shared<rejection_policy>(options.on_reject)});
}

pool_limits pool_limits::with(const thread_pool_changes& changes,
                              std::shared_ptr<const rejection_policy> policy) const {
  return validated({.core_threads = changes.core_threads.value_or(core_threads),
                    .max_threads = changes.max_threads.value_or(max_threads),
                    .keep_alive = changes.keep_alive.value_or(keep_alive).get(),
                    .allow_core_timeout = changes.allow_core_timeout.value_or(allow_core_timeout),
                    .growth = growth,
                    .queue = {queue.order, changes.queue_capacity.value_or(queue.capacity)},
                    .on_reject = std::move(policy)});
}

bool pool_limits::can_reach_max() const noexcept {
  return max_threads <= std::max(core_threads, 1) || growth == growth::threads_first ||
         queue.capacity != queue_spec::unbounded;
}

}  // namespace weft::detail
