#include <utility>

#include <weft/coro/detail/frame_cache.hpp>

namespace weft::detail {

constinit thread_local frame_cache free_frames;

void frame_cache::open() noexcept { room_.fill(frames_per_group); }

void frame_cache::close() noexcept {
  room_.fill(0);
  for (block*& head : heads_) {
    while (head != nullptr) ::operator delete(std::exchange(head, head->next));
  }
}

}  // namespace weft::detail
