#include "runtime/fifo_cursor.hpp"

#include <utility>

namespace weft::detail {

bool fifo_cursor::step(const work_list& items, std::int64_t size, std::uint32_t pops,
                       const work_visitor& visit) noexcept {
  const std::uint32_t popped = pops - std::exchange(pops_, pops);
  if (next_ == nullptr) {
    next_ = items.front();
    left_ = size;
  } else if (ahead_ -= popped; ahead_ < 0) {
    next_ = items.front();
    left_ += std::exchange(ahead_, 0);
  }
  for (int i = 0; i < items_per_step && left_ > 0; ++i, ++ahead_, --left_) {
    visit(*std::exchange(next_, next_->next));
  }
  return left_ <= 0;
}

}  // namespace weft::detail
