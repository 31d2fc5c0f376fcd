#include "stop_source_pool.hpp"

#include <utility>

namespace weft::detail {

void stop_source_pool::give_back::operator()(entry* lent) const noexcept {
  const brief_lock_guard lock(pool->lock_);
  lent->next_free = std::exchange(pool->first_free_, lent);
}

stop_source_pool::entry* stop_source_pool::take_free() noexcept {
  const brief_lock_guard lock(lock_);
  return first_free_ != nullptr ? std::exchange(first_free_, first_free_->next_free) : nullptr;
}

stop_source_pool::loan stop_source_pool::borrow() {
  entry* const used = take_free();
  return {used != nullptr ? used : &all_.emplace_front(), give_back{this}};
}

void stop_source_pool::request_stop() noexcept {
  for (entry& each : all_) each.request_stop();
}

}  // namespace weft::detail
