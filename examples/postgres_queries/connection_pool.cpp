#include "connection_pool.hpp"

#include <optional>
#include <stdexcept>

namespace postgres {

connection_pool::lease::~lease() {
  // There is always room: the channel has a place for each permit.
  if (connection_.is_reusable()) static_cast<void>(pool_.idle_.try_send(std::move(connection_)));
}

connection_pool::connection_pool(connection_options options, int size)
    : options_(std::move(options)), permits_(size), idle_(size) {
  if (size == 0) throw std::invalid_argument("a pool needs at least one connection");
}

weft::task<connection_pool::lease> connection_pool::acquire() {
  weft::semaphore::guard permit = co_await permits_.acquire();
  while (std::optional<connection> idle = idle_.try_receive()) {
    if (idle->is_reusable()) co_return lease(*this, std::move(permit), std::move(*idle));
  }
  connection opened = co_await connection::open(options_);
  co_return lease(*this, std::move(permit), std::move(opened));
}

}  // namespace postgres
