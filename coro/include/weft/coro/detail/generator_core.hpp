#pragma once

// How a generator runs, whatever it yields.
//
//   G1. A *step* runs the body from one `co_yield` to the next. It is a call like that of a task,
//       in the caller's stop node, and a `co_yield` looks to the caller like the task's end.
//   G2. Between steps the body has no children and is in no stop tree, so it can be freed at once.
//   G3. A yielded value stays in the body until it has been taken, and no step begins before that.
//   G4. A step that must outlast the wait for it is a child of a scope. It takes the body along,
//       and the wait that sees its end brings the body back.

#include <atomic>
#include <concepts>
#include <coroutine>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <source_location>
#include <utility>

#include <weft/coro/detail/futex_mutex.hpp>
#include <weft/coro/detail/intrusive_list.hpp>
#include <weft/coro/detail/kept_child.hpp>
#include <weft/coro/detail/task_promise.hpp>

namespace weft::detail {

class generator_core;

/// The part of a generator's promise that does not depend on its values.
///
/// Freeing a body frees the generators in its frame, which recurses. Past a limit those go first,
/// from the innermost out, since they may borrow its locals. So a body lists the ones it has run.
class generator_body : public returning<void> {
 public:
  generator_body() noexcept;
  generator_body(const generator_body&) = delete;
  generator_body& operator=(const generator_body&) = delete;
  ~generator_body();

  // NOLINTBEGIN(misc-new-delete-overloads): the base's are their match.
  [[gnu::always_inline]] static void* operator new(std::size_t size) {
    return note_extent(promise_base::operator new(size), size);
  }
#ifdef __clang__
  template <std::same_as<std::align_val_t> Alignment>
  static void* operator new(std::size_t size, Alignment alignment) {
    return note_extent(promise_base::operator new(size, alignment), size);
  }
#endif
  // NOLINTEND(misc-new-delete-overloads)

  /// For a `co_yield`.
  void offer(void* value) const noexcept { *static_cast<void**>(result) = value; }
  /// Lists `inner` if it lies in this frame.
  void note_inner(generator_core& inner) noexcept;
  /// Frees a body that is between steps.
  void free() noexcept;

 private:
  friend generator_core;

  /// Tells the constructor, which follows on this thread, where the frame lies.
  static void* note_extent(void* memory, std::size_t size) noexcept;
  generator_body* take_inner_body() noexcept;

  std::size_t size_;
  futex_mutex lock_;  // Guards the list: the body's children may each destroy a generator.
  intrusive_list<generator_core> inner_;
};

/// What a `generator` holds.
class generator_core : public list_hook<generator_core> {
 public:
  generator_core() noexcept;
  explicit generator_core(generator_body& body) noexcept;
  generator_core(generator_core&& other) noexcept;
  generator_core& operator=(generator_core&& other) noexcept;
  ~generator_core();

  [[nodiscard]] bool valid() const noexcept { return state_.reached != stage::empty; }
  /// Keeps `owned` until the generator is destroyed, which a body that a step has taken may
  /// outlast.
  void own(std::shared_ptr<void> owned) noexcept { owned_ = std::move(owned); }

 private:
  friend generator_body;
  friend class generator_use;
  friend class step_join;
  friend class step_wait;

  enum class stage : std::uint8_t { empty, open, ended, cancelled };

  struct state {
    stage reached = stage::empty;
    generator_body* body = nullptr;  // Null once it has ended, or while a step has it (G4).
    void* value = nullptr;
  };

  struct scoped_step;
  struct step_handle;

  void require_idle() const noexcept;
  /// Starts a step in `children`, unless one is under way.
  kept_child& step_in(scope& children);
  status end_scoped_step() noexcept;

  state state_;
  std::unique_ptr<step_handle> step_;
  std::shared_ptr<void> owned_;
  generator_body* outer_ = nullptr;  // The body that lists it.
  std::atomic<bool> in_use_{false};
};

/// The right to use a generator, which one `next` has at a time.
class generator_use {
 public:
  /// Throws `std::logic_error` if the generator is empty or in use.
  explicit generator_use(generator_core& core);
  generator_use(const generator_use&) = delete;
  generator_use& operator=(const generator_use&) = delete;
  ~generator_use() { release(); }

  [[nodiscard]] generator_core& core() const noexcept { return *core_; }
  /// Null at the end.
  [[nodiscard]] void* value() const noexcept { return core_->state_.value; }
  void value_taken() noexcept { core_->state_.value = nullptr; }

  void release() noexcept {
    if (core_ == nullptr) return;
    // Release pairs with the constructor of the next use.
    std::exchange(core_, nullptr)->in_use_.store(false, std::memory_order_release);
  }

 private:
  generator_core* core_;
};

/// Runs one step as a call (G1), or waits for the one that a scope is running.
class step_join : protected generator_use, public call_join {
 public:
  explicit step_join(generator_core* core) : generator_use(*core) {}

  [[nodiscard]] bool await_ready() const noexcept { return false; }

  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> caller,
                     std::source_location where = std::source_location::current()) {
    if constexpr (std::derived_from<Promise, generator_body>) caller.promise().note_inner(core());
    return start(frame_of(caller), where);
  }

  void await_resume() { settle().throw_if_failed(); }
  status settle() noexcept;
  static void take() noexcept {}

 private:
  bool start(frame& caller, std::source_location where);
  /// Null if there is nothing to run.
  frame* next_child();

  bool was_stopped_ = false;
  bool runs_body_ = false;
};

/// A wait for a step that is a child of a scope (G4).
class step_wait : public kept_child::end_wait {
 public:
  /// For the step that is under way.
  explicit step_wait(generator_core* core) noexcept;
  step_wait(generator_core& core, scope& children)
      : end_wait(&core.step_in(children)), core_(core) {}

  void await_resume() { settle().throw_if_failed(); }
  status settle() noexcept;

 private:
  generator_core& core_;
};

}  // namespace weft::detail
