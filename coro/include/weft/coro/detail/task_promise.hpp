#pragma once

#include <concepts>
#include <coroutine>
#include <cstddef>
#include <new>
#include <source_location>
#include <type_traits>
#include <utility>

#include <weft/coro/detail/awaiter.hpp>
#include <weft/coro/detail/foreign_wait.hpp>
#include <weft/coro/detail/frame_cache.hpp>
#include <weft/coro/detail/join.hpp>
#include <weft/coro/detail/result_slot.hpp>

namespace weft::detail {

struct promise_base : frame {
  // NOLINTNEXTLINE(misc-new-delete-overloads): the sized form below is its match.
  [[gnu::always_inline]] static void* operator new(std::size_t size) {
    return free_frames.allocate(size);
  }
  [[gnu::always_inline]] static void operator delete(void* memory, std::size_t size) noexcept {
    free_frames.release(memory, size);
  }

#ifdef __clang__
  // clang does not pad a frame to its alignment, but names that under -fcoro-aligned-allocation.
  static constexpr std::size_t padded(std::size_t size, std::align_val_t alignment) noexcept {
    const auto unit = static_cast<std::size_t>(alignment);
    return (size + unit - 1) / unit * unit;
  }
  // A template, or a coroutine's only parameter could be converted and taken for the alignment.
  template <std::same_as<std::align_val_t> Alignment>
  [[gnu::always_inline]] static void* operator new(std::size_t size, Alignment alignment) {
    return free_frames.allocate(padded(size, alignment));
  }
  [[gnu::always_inline]] static void operator delete(void* memory, std::size_t size,
                                                     std::align_val_t alignment) noexcept {
    free_frames.release(memory, padded(size, alignment));
  }
#endif

  // NOLINTBEGIN(readability-convert-member-functions-to-static): the language calls them.
  std::suspend_always initial_suspend() noexcept { return {}; }
  std::suspend_never final_suspend() noexcept { return {}; }  // The frame frees itself.
  // NOLINTEND(readability-convert-member-functions-to-static)
  void unhandled_exception() noexcept;

  /// Always by value: g++ 12 would copy an awaiter that arrives as a reference.
  template <class A>
  [[gnu::always_inline]] auto await_transform(A&& awaitable) {
    static_assert(!marked_temporary<A>,
                  "weft: g++ 12 frees what a temporary lambda or array holds twice in a statement "
                  "with co_await. Name it first, or pass what it captures as arguments, "
                  "or store the call's result in a variable and await that without std::move.");
    if constexpr (std::derived_from<std::remove_cvref_t<awaiter_of<A>>, native_awaiter>) {
      return std::forward<A>(awaitable).operator co_await();
    } else {
      return foreign_awaiter<A>(std::forward<A>(awaitable));
    }
  }
};

template <class T>
struct returning : promise_base {
  template <std::convertible_to<T> U = T>
  void return_value(U&& value) {
    static_assert(!std::is_reference_v<T> || std::is_lvalue_reference_v<U>,
                  "weft: this task would return a reference to a temporary. Return by value.");
    store_result<T>(static_cast<result_target<T>*>(result), std::forward<U>(value));
  }
};

template <>
struct returning<void> : promise_base {
  void return_void() noexcept {}
};

/// Ends a promise on a multiple of 16 with clang, which would otherwise fill the gap with an
/// awaiter, ahead of the guards that the task dump looks for; see "lock_core.hpp".
struct promise_padding {
#ifdef __clang__
  void* unused;
  static_assert((sizeof(promise_base) + sizeof(void*)) % 16 == 0);
#endif
};

/// The awaiter of one task.
class call_join : public task_join, public native_awaiter {
 public:
  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> caller,
                     std::source_location where = std::source_location::current()) noexcept {
    return suspend(frame_of(caller), 1, where);
  }

  status settle() noexcept { return take_status(); }

 protected:
  call_join() noexcept : task_join(role::call) {}
  ~call_join() = default;

  /// True if `child` has ended.
  [[gnu::always_inline]] bool call(frame& child) noexcept {
    child.parent = this;
    if (stack_position() < this_thread.stack_limit) [[unlikely]] {
      defer(child);
      return false;
    }
    stop_node* const context = this_thread.node;
    child.handle().resume();
    if (!this_thread.suspended) return true;
    this_thread.node = context;
    return false;
  }

  void finish() {
    if (failed_) [[unlikely]] {
      rethrow();
    }
  }

 private:
  static void defer(frame& child) noexcept;
};

[[noreturn]] void throw_empty_task();

}  // namespace weft::detail
