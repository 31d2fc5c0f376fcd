#include "support/gate.hpp"

namespace weft::testing {

void gate::open() {
  const std::lock_guard lock(mutex_);
  --left_;
  changed_.notify_all();
}

void gate::wait() { wait(std::stop_token()); }

bool gate::wait(const std::stop_token& token) {
  std::unique_lock lock(mutex_);
  return changed_.wait(lock, token, [this] { return left_ <= 0; });
}

}  // namespace weft::testing
