#include <utility>

#include <weft/io/handle.hpp>

#include "descriptor_state.hpp"

namespace weft::io {

handle& handle::operator=(handle&& other) noexcept {
  handle taken(std::move(other));
  std::swap(state_, taken.state_);
  return *this;
}

handle::~handle() {
  if (state_ != nullptr) state_->release();
}

bool handle::is_open() const noexcept { return state_ != nullptr && !state_->is_closed(); }

int handle::native_handle() const noexcept { return is_open() ? state_->fd() : -1; }

task<> handle::close() { return detail::descriptor_state::close(state_); }

}  // namespace weft::io
