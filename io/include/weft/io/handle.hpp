#pragma once

#include <memory>
#include <utility>

#include <weft/coro/task.hpp>
#include <weft/io/detail/io_task.hpp>

namespace weft::detail {

struct handle_access;

/// Null in a handle that is empty.
using shared_descriptor = std::shared_ptr<descriptor_state>;

}  // namespace weft::detail

namespace weft::io {

/// What every socket, file and descriptor has in common: it owns a file descriptor, is move-only,
/// and belongs to no executor. These hold for every member of theirs that returns a task:
///
/// Resumes on: the caller's executor.
/// Cancellation: throws `cancelled_error` once the kernel has let go of the buffer. An operation
/// that had already succeeded returns its result instead.
/// Errors: `std::system_error`, naming the call and the path or address.
/// Lifetime: the task does not refer to the object, which may be moved or destroyed meanwhile.
/// Buffers must live until the task has ended.
///
/// An `io_task<T>` is a `task<T>` that is also an arm for `select`.
class handle {
 public:
  handle(const handle&) = delete;
  handle& operator=(const handle&) = delete;

  /// False if it is default-constructed, moved from or closed.
  [[nodiscard]] bool is_open() const noexcept;

  /// The file descriptor, still owned by this object; -1 unless it is open.
  [[nodiscard]] int native_handle() const noexcept;

  /// Aborts the pending operations, waits for them, closes the descriptor and reports a failure of
  /// that. They, and all later ones, fail with `std::errc::bad_file_descriptor`. It may be called
  /// while other threads use the object. A second call does nothing.
  ///
  /// Cancellation: none; it always closes.
  task<> close();

 protected:
  handle() noexcept = default;
  handle(handle&& other) noexcept = default;
  handle& operator=(handle&& other) noexcept;
  /// Like `close`, but does not wait: the last operation to end closes the descriptor.
  ~handle();

  [[nodiscard]] const detail::shared_descriptor& state() const noexcept { return state_; }

 private:
  friend detail::handle_access;

  detail::shared_descriptor state_;
};

}  // namespace weft::io

namespace weft::detail {

struct handle_access {
  template <class Handle>
  static Handle make(shared_descriptor state) noexcept {
    Handle made;
    static_cast<io::handle&>(made).state_ = std::move(state);
    return made;
  }

  static const shared_descriptor& state(const io::handle& owner) noexcept { return owner.state_; }
  /// Leaves `owner` empty, and its use to the caller.
  static shared_descriptor take(io::handle& owner) noexcept { return std::move(owner.state_); }
};

}  // namespace weft::detail
