#pragma once

#include <concepts>
#include <coroutine>
#include <memory>
#include <optional>
#include <source_location>
#include <type_traits>
#include <utility>

#include <weft/coro/detail/generator_core.hpp>
#include <weft/coro/task.hpp>

namespace weft {

namespace detail {

struct generator_access {
  template <class Generator>
  static generator_core& core_of(Generator& source) noexcept {
    return source.core_;
  }
};

/// The wait of `next(scope)`.
class scoped_step_wait : protected generator_use, public step_wait {
 public:
  scoped_step_wait(generator_core* core, scope* children)
      : generator_use(*core), step_wait(*core, *children) {}
};

/// Adds the value to `Step`, which is either way of awaiting one.
template <class T, class Step>
class next_awaiter final : public Step {
 public:
  using Step::Step;

  std::optional<T> await_resume() {
    Step::settle().throw_if_failed();
    return take();
  }

  std::optional<T> take() {
    std::optional<T> taken;
    if (void* const value = this->value()) taken.emplace(std::move(*static_cast<T*>(value)));
    this->value_taken();
    this->release();  // The awaiter lives to the end of the statement, which may ask for more.
    return taken;
  }
};

/// The result of `next()`.
template <class T>
class [[nodiscard("weft: nothing happens until you co_await it")]] next_call {
 public:
  explicit next_call(generator_core& core) noexcept : core_(&core) {}
  next_awaiter<T, step_join> operator co_await() const { return next_awaiter<T, step_join>(core_); }

  template <class Never = void>
  [[nodiscard]] auto make_arm() const {
    static_assert(!std::is_void_v<Never>,
                  "weft: a generator runs on when its arm loses, so it needs a scope to run in. "
                  "Inside with_scope, pass that scope: next(children).");
    return next_awaiter<T, scoped_step_wait>(core_, nullptr);  // So that no further errors follow.
  }

 private:
  generator_core* core_;
};

/// The result of `next(scope)`.
template <class T>
class [[nodiscard("weft: nothing happens until you co_await it")]] scoped_next_call {
 public:
  scoped_next_call(generator_core& core, scope& children) noexcept
      : core_(&core), children_(&children) {}
  next_awaiter<T, scoped_step_wait> operator co_await() const {
    return next_awaiter<T, scoped_step_wait>(core_, children_);
  }

 private:
  generator_core* core_;
  scope* children_;
};

/// The awaiter of a `co_yield`. It holds the value, which the consumer may take much later, and on
/// another executor.
template <class T>
class yielded : public std::suspend_always {
 public:
  explicit yielded(T&& value) : value_(std::move(value)) {}
  // NOLINTNEXTLINE(modernize-pass-by-value): that would add a move to the copy.
  explicit yielded(const T& value) : value_(value) {}

  template <std::derived_from<generator_body> Promise>
  void await_suspend(std::coroutine_handle<Promise> body) noexcept {
    body.promise().offer(std::addressof(value_));
  }

 private:
  T value_;
};

}  // namespace detail

/// A coroutine that gives a sequence of `T` by `co_yield`, and may `co_await` whatever a task can.
///
/// It is lazy: each `next` runs the body to its next `co_yield`. Destroying the generator destroys
/// the body's locals where it stands. After `co_await pool.schedule()`, the body stays on that pool
/// until its next `co_yield`.
///
/// With g++ 12, name an aggregate first: `co_yield row{text}` frees `text` twice. No signature can
/// tell that from a safe one; `weft-check-awaits` finds it.
template <class T>
class [[nodiscard("weft: a generator does nothing until its next() is awaited")]] generator {
  static_assert(std::is_object_v<T> && !std::is_const_v<T> && std::move_constructible<T>,
                "weft: a generator moves each value to its consumer. To give references, yield "
                "pointers or std::reference_wrapper.");

 public:
  using value_type = T;

  struct promise_type : detail::generator_body {
    promise_type() noexcept {}  // NOLINT(modernize-use-equals-default): no aggregate.
    generator get_return_object(
        std::source_location self = std::source_location::current()) noexcept {
      site = self;
      return generator(*this);
    }

    detail::yielded<T> yield_value(T&& value) { return detail::yielded<T>(std::move(value)); }
    detail::yielded<T> yield_value(const T& value) {
      static_assert(std::copy_constructible<T>,
                    "weft: this value cannot be copied. Write co_yield std::move(value).");
      return detail::yielded<T>(value);
    }
  };

  /// An empty generator, to assign to. Awaiting its `next` throws `std::logic_error`.
  generator() noexcept = default;

  /// False once it has been moved from.
  [[nodiscard]] bool valid() const noexcept { return core_.valid(); }

  /// Runs the body as a child of the caller, and returns the value that it yields or throws its
  /// exception. Once the body has ended, returns an empty optional. Throws `std::logic_error` while
  /// another `next` is awaited.
  ///
  /// Resumes on: the caller's executor, which is where the body starts.
  /// Cancellation: reaches the body. If that ends it, a later `next` throws `std::logic_error`.
  detail::next_call<T> next() & noexcept { return detail::next_call<T>(core_); }

  /// Like `next()`, but the body runs as a child of `children`, so this is an arm for `select`. If
  /// the arm loses, the body runs on, and a later `next` of either kind gets its value or
  /// exception. Destroying the generator meanwhile cancels the body, and the scope waits for it; so
  /// the body may borrow only what outlives `with_scope`.
  ///
  /// Resumes on: the caller's executor. The body starts on the scope's.
  /// Cancellation: throws `cancelled_error`, and no value is lost. The scope's reaches the body.
  detail::scoped_next_call<T> next(scope& children) & noexcept {
    return detail::scoped_next_call<T>(core_, children);
  }

 private:
  friend detail::generator_access;

  explicit generator(detail::generator_body& body) noexcept : core_(body) {}

  detail::generator_core core_;
};

namespace detail {

template <class T>
void accept_generator(const generator<T>&);

template <class G>
concept is_generator = requires(G& candidate) { detail::accept_generator(candidate); };

template <is_generator G>
using generated = typename std::remove_cvref_t<G>::value_type;

/// For `marked_if_unsafe`: a generator counts as a callable does if it was made from one.
template <class G>
using generator_argument = std::conditional_t<marked_temporary<G>, G, G&>;

}  // namespace detail

}  // namespace weft
