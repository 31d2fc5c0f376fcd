#pragma once

#include <coroutine>
#include <cstdint>
#include <exception>
#include <source_location>

#include <weft/coro/detail/awaiter.hpp>
#include <weft/coro/detail/frame.hpp>
#include <weft/coro/detail/join_counter.hpp>
#include <weft/coro/detail/status.hpp>

namespace weft::detail {

/// What a task ends into.
class join {
 public:
  enum class role : std::uint8_t { call, fork, scope, arm, owner };

  join(const join&) = delete;
  join& operator=(const join&) = delete;

  /// Takes the failure that ended a child.
  void fail(status failure) noexcept;
  /// Counts the end of a child that `drive` ran. Returns a task for this thread to go on with.
  frame* child_ended() noexcept;

  [[nodiscard]] role kind() const noexcept { return role_; }

  // For the task dump. The caller must keep a child from ending.

  /// The join that counts the end of a child: this one, unless it stands in for another.
  [[nodiscard]] join& counting_join() noexcept;
  /// The task that awaits this join, if it is suspended yet.
  [[nodiscard]] frame* suspended_awaiter() noexcept;
  /// Of a `counting_join` that is a scope, an owner or awaited: the children that have not ended.
  /// It may be too many, but never too few.
  [[nodiscard]] std::int32_t unfinished_children() noexcept;

 protected:
  explicit join(role kind) noexcept : role_(kind) {}
  ~join() = default;

  join_counter<> counter_;
  role role_;
  bool failed_ = false;
};

/// The join of a task that no other task awaits, such as a job's.
class task_owner : public join {
 public:
  virtual void task_failed(status failure) noexcept = 0;
  virtual void task_ended() noexcept = 0;
  /// The join that this one replaces while its task has switched to another executor.
  [[nodiscard]] virtual join* replaced_join() noexcept { return nullptr; }

 protected:
  task_owner() noexcept : join(role::owner) {}
  ~task_owner() = default;
};

/// The join of a task that another task awaits.
class task_join : public join {
 protected:
  explicit task_join(role kind) noexcept : join(kind) {}
  ~task_join() {}  // NOLINT(modernize-use-equals-default): the union would delete it.

  /// Suspends `awaiter` until `children` more have ended. False if they already have.
  bool suspend(frame& awaiter, std::int32_t children, std::source_location where) noexcept;
  /// The same after `frame::save`.
  bool suspend_saved(frame& awaiter, std::int32_t children) noexcept;
  status take_status() noexcept { return failed_ ? take_failure() : status(); }
  [[noreturn]] void rethrow();

 private:
  friend join;
  friend class group_join;

  status take_failure() noexcept;

  frame* awaiter_;
  union {
    std::exception_ptr error_;  // Alive while `failed_`, and null for a plain cancellation.
  };
};

/// The join of several children. The first failure stops the others.
class group_join : public task_join {
 public:
  [[nodiscard]] stop_node& node() noexcept { return node_; }
  /// The join of a node of the kind `task_scope`.
  [[nodiscard]] static group_join& owner_of(stop_node& node) noexcept;

 protected:
  group_join() noexcept : task_join(role::fork) {}
  /// With a cancel scope of its own.
  group_join(role kind, task_context context) noexcept
      : task_join(kind), node_(link_kind::task_scope, context) {}
  ~group_join() = default;

  /// Under the node's lock: whether a child has failed other than by cancellation.
  [[nodiscard]] bool holds_error() const noexcept;

  stop_node node_;

 private:
  friend join;
  void fail_group(status failure) noexcept;
};

/// The awaiter of a join that is a local variable. Its `join_children` returns false if they have
/// ended.
template <class Join>
class join_awaiter : public native_awaiter, public std::suspend_always {
 public:
  explicit join_awaiter(Join& joined) noexcept : joined_(joined) {}

  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> task,
                     std::source_location where = std::source_location::current()) noexcept {
    return joined_.join_children(frame_of(task), where);
  }

 private:
  Join& joined_;
};

}  // namespace weft::detail
