#pragma once

#include <concepts>
#include <coroutine>
#include <source_location>
#include <span>
#include <type_traits>
#include <utility>

#include <weft/coro/detail/task_promise.hpp>
#include <weft/coro/detail/try_await.hpp>
#include <weft/coro/errors.hpp>

namespace weft {

namespace detail {
struct task_access;
}

/// A coroutine that returns a `T` (a value, an lvalue reference or void) or throws.
///
/// It is lazy: nothing runs until it is awaited or handed to an executor, which can happen once.
/// Destroying a task that never started frees it.
///
/// Resumes on: `co_await task` goes on at the awaiter's own executor, wherever the task moved to.
/// Cancellation: the task shares its awaiter's, and throws at its next wait or fork.
template <class T = void>
class [[nodiscard("weft: a task does nothing until it is awaited or spawned")]] task {
  static_assert(!std::is_rvalue_reference_v<T>,
                "weft: a task cannot give an rvalue reference. Return by value.");

  class awaiter : public detail::call_join {
   public:
    explicit awaiter(task& child) noexcept : child_(child) {}

    [[gnu::always_inline]] bool await_ready() {
      child_.require_frame();
      return call(child_.release(result_.target()));
    }

    [[gnu::always_inline]] T await_resume() {
      finish();
      return take();
    }

    [[gnu::always_inline]] T take() { return result_.take(); }

   private:
    task& child_;
    [[no_unique_address]] detail::result_slot<T> result_;
  };

 public:
  using value_type = T;

  struct promise_type : detail::returning<T> {
    promise_type() noexcept {}  // NOLINT(modernize-use-equals-default): that could zero it.
    task get_return_object(std::source_location self = std::source_location::current()) noexcept {
      this->site = self;
      return task(this);
    }

    template <class Value>
    std::suspend_never yield_value(Value&& /*value*/) noexcept {
      static_assert(std::is_void_v<Value>,
                    "weft: a task cannot co_yield. Return a weft::generator<T> to give several "
                    "values, or co_await weft::yield() to let other work run.");
      return {};
    }

    [[no_unique_address]] detail::promise_padding padding;
  };

  /// An empty task, to assign to. Awaiting it throws `std::logic_error`.
  task() noexcept = default;
  task(task&& other) noexcept : frame_(std::exchange(other.frame_, nullptr)) {}
  task& operator=(task&& other) noexcept {
    task taken(std::move(other));
    std::swap(frame_, taken.frame_);
    if (frame_ != nullptr) frame_->result = nullptr;  // See selectable_task.
    return *this;
  }
  [[gnu::always_inline]] ~task() {
    if (frame_ != nullptr) [[unlikely]] {
      frame_->discard();
    }
  }

  /// False once it has been awaited, spawned or moved from.
  [[nodiscard]] bool valid() const noexcept { return frame_ != nullptr; }

  awaiter operator co_await() noexcept { return awaiter(*this); }

 private:
  friend detail::task_access;

  explicit task(detail::frame* frame) noexcept : frame_(frame) {}

  void require_frame() const {
    if (frame_ == nullptr) [[unlikely]] {
      detail::throw_empty_task();
    }
  }

  detail::frame& release(detail::result_target<T>* result) noexcept {
    if constexpr (!std::is_void_v<T>) frame_->result = static_cast<void*>(result);
    return *std::exchange(frame_, nullptr);
  }

  detail::frame* frame_ = nullptr;
};

/// Anything that a task can `co_await`: weft's own operations, and other libraries'.
template <class A>
concept awaitable = requires(detail::awaiter_of<A>& awaiter) {
  awaiter.await_ready();
  awaiter.await_resume();
};

namespace detail {

struct task_access {
  /// Throws `std::logic_error` for an empty task.
  template <class T>
  static void require_frame(const task<T>& child) {
    child.require_frame();
  }

  template <class T>
  [[gnu::always_inline]] static frame* peek(const task<T>& child) noexcept {
    return child.frame_;
  }

  /// `peek` after `require_frame`.
  template <class T>
  [[gnu::always_inline]] static frame* checked_frame(const task<T>& child) {
    child.require_frame();
    return child.frame_;
  }

  template <class T>
  static std::span<frame* const> frames_of(std::span<const task<T>> children) noexcept {
    static_assert(sizeof(task<T>) == sizeof(void*));  // It is nothing but that pointer.
    return {reinterpret_cast<frame* const*>(children.data()), children.size()};
  }

  /// Makes `child` empty, when somebody else has taken its frame.
  template <class T>
  [[gnu::always_inline]] static void forget(task<T>& child) noexcept {
    child.frame_ = nullptr;
  }

  /// Gives up the frame, which will write to `result`.
  template <class T>
  static frame& release(task<T>& child, result_target<T>* result) noexcept {
    return child.release(result);
  }
};

template <class T>
void accept_task(const task<T>&);

template <class A>
concept is_task = requires(A& candidate) { detail::accept_task(candidate); };

/// Refuses a callable whose result is dropped but should have been awaited.
template <class Result>
constexpr void require_nothing_to_await() noexcept {
  static_assert(!awaitable<Result>,
                "weft: nobody would await what this callable returns. Make it a coroutine: "
                "[](...) -> weft::task<> { co_await ...; }");
}

template <class A>
using resume_result = decltype(std::declval<awaiter_of<A>&>().await_resume());

}  // namespace detail

/// What the expression `co_await a` returns for an `A`.
template <awaitable A>
using await_result_t =
    std::conditional_t<std::is_rvalue_reference_v<detail::resume_result<A>>,
                       std::remove_cvref_t<detail::resume_result<A>>, detail::resume_result<A>>;

namespace detail {

/// Whether `awaited` is work that has begun, or a combinator over such work. See
/// `frame::must_start`.
template <class A>
bool must_start(const A& awaited) noexcept {
  if constexpr (is_task<A>) {
    return awaited.valid() && task_access::peek(awaited)->must_start();
  } else if constexpr (requires { must_start_a_child(awaited); }) {
    return must_start_a_child(awaited);
  } else {
    return std::derived_from<A, already_started>;
  }
}

template <class T>
task<T> must_start_if(bool condition, task<T> wrapper) noexcept {
  if (condition) task_access::peek(wrapper)->set_must_start();
  return wrapper;
}

/// `Held` is the awaitable's type, or a reference to it.
template <class Held>
task<await_result_t<Held>> await_in_task(Held awaited) {
  if constexpr (awaits_to_status<Held&>) {
    status_or<await_result_t<Held>> ended = co_await try_await(awaited);
    co_return co_await propagate(ended);
  } else if constexpr (std::is_reference_v<Held>) {
    co_return co_await awaited;
  } else {
    co_return co_await std::move(awaited);  // Another library's may insist on an rvalue.
  }
}

/// Any awaitable as a task. A task or an rvalue is moved in; another lvalue is borrowed.
template <awaitable A>
[[gnu::always_inline]] inline task<await_result_t<A>> as_task(A&& awaited) {
  static_assert(!std::derived_from<std::remove_cvref_t<A>, moves_its_awaiter>,
                "weft: schedule() moves the task that awaits it, so it does nothing inside a "
                "combinator. Await it directly, or use executor.run(fn) or executor.spawn(task).");
  if constexpr (is_task<A>) {
    return std::move(awaited);  // NOLINT(bugprone-move-forwarding-reference): awaiting uses it up.
  } else {
    const bool is_under_way = must_start(awaited);
    return must_start_if(is_under_way, await_in_task<A>(std::forward<A>(awaited)));
  }
}

/// For a combinator over one awaitable: `coroutine(as_task(awaited), args...)`.
template <class Result, class T, class... Args, awaitable A>
task<Result> wrap(task<Result> (*coroutine)(task<T>, Args...), A&& awaited,
                  std::type_identity_t<Args>... args) {
  task<T> child = as_task(std::forward<A>(awaited));
  const bool is_under_way = must_start(child);
  return must_start_if(is_under_way, coroutine(std::move(child), std::move(args)...));
}

}  // namespace detail

}  // namespace weft
