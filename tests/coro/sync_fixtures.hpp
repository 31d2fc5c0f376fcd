#pragma once

#include <functional>
#include <stdexcept>
#include <utility>

#include <weft/weft.hpp>

namespace weft::testing {

/// Whether `select` takes `arm` as ready.
template <class Arm>
bool is_ready_arm(test_executor& loop, Arm arm) {
  return loop.block_on(select_biased(arm, sleep_for(std::chrono::seconds(0)))).index() == 0;
}

/// Its copy throws while `broken` is set.
struct fragile_copy {
  fragile_copy(int number, const bool& broken) : number(number), broken(&broken) {}
  fragile_copy(fragile_copy&&) noexcept = default;
  fragile_copy(const fragile_copy& other) : number(other.number), broken(other.broken) {
    if (*broken) throw std::runtime_error("copy failed");
  }

  int number;
  const bool* broken;
};

/// Calls a function whenever it is copied or destroyed.
class calls_back {
 public:
  explicit calls_back(const std::function<void()>& call) : call_(&call) {}
  calls_back(const calls_back& other) : call_(other.call_) { (*call_)(); }
  calls_back& operator=(const calls_back&) = delete;
  ~calls_back() { (*call_)(); }

 private:
  const std::function<void()>* call_;
};

}  // namespace weft::testing
