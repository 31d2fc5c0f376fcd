#pragma once

// How an I/O call becomes an arm of `select`, while its state stays out of the public headers.

#include <cstddef>
#include <memory>
#include <span>

#include <weft/coro/detail/selectable_task.hpp>
#include <weft/coro/detail/wait.hpp>

namespace weft::detail {

class descriptor_state;

template <class T>
class io_arm {
 public:
  class call {
   public:
    virtual ~call() = default;
    virtual wait& as_wait() noexcept = 0;
    virtual status settle() noexcept = 0;
    virtual T take() = 0;
  };

  struct description {
    std::unique_ptr<call> (*make)(const description& wanted);
    union {
      descriptor_state* state;
      int borrowed_fd;
    };
    std::span<std::byte> room;
  };

  explicit io_arm(const description& wanted) : call_(wanted.make(wanted)) {}

  explicit operator wait&() const noexcept { return call_->as_wait(); }
  status settle() noexcept { return call_->settle(); }
  T take() { return call_->take(); }

 private:
  std::unique_ptr<call> call_;
};

/// A `task<T>` that is also an arm for `select`.
template <class T>
using io_task = selectable_task<T, operation<io_arm<T>, typename io_arm<T>::description>>;

}  // namespace weft::detail
