#pragma once

// The form of `when_all` that writes into the caller's own results.

#include <cstddef>
#include <iterator>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include <weft/coro/detail/fork_join.hpp>
#include <weft/coro/task.hpp>

namespace weft::detail {

/// Owns any number of tasks that have not started. They are linked through their own frames.
class child_list {
 public:
  child_list() noexcept = default;
  [[gnu::always_inline]] child_list(child_list&& other) noexcept
      : frames_(std::exchange(other.frames_, {})), size_(other.size_) {}
  child_list& operator=(child_list&&) = delete;
  [[gnu::always_inline]] ~child_list() {
    if (!frames_.empty()) [[unlikely]] {
      destroy_unstarted(frames_);
    }
  }

  /// `child` will write to `result`.
  template <class T>
  [[gnu::always_inline]] void push_back(task<T>&& child, result_target<T>* result) {
    task_access::require_frame(child);
    frames_.push_back(task_access::release(child, result));
    ++size_;
  }

  [[gnu::always_inline]] linked_children release() {
    if (frames_.empty() != (size_ == 0)) [[unlikely]] {
      throw_awaited_twice();
    }
    return {.first = std::exchange(frames_, {}).pop_front(), .count = size_};
  }

  /// How many were added, even after `release`.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool must_start() const noexcept { return any_must_start(frames_); }

 private:
  work_list frames_;
  std::size_t size_ = 0;
};

template <class T, class Result>
task<> assign_result(task<T> child, Result* result) {
  status_or<T> ended = co_await try_await(child);
  T value = co_await propagate(ended);
  *result = std::forward<T>(value);
}

/// The result of `when_all` into the caller's own `Result`s.
template <class Result>
class [[nodiscard("weft: nothing happens until you co_await it")]] all_into {
  class awaiter : public fork_join {
   public:
    [[gnu::always_inline]] explicit awaiter(all_into& all) noexcept
        : children_(all.children_), results_(all.results_, all.children_.size()) {}

    [[gnu::always_inline]] bool await_ready() { return fork(children_.release()); }

    [[gnu::always_inline]] std::span<Result> await_resume() {
      finish();
      return take();
    }

    std::span<Result> take() noexcept { return results_; }

   private:
    child_list& children_;
    std::span<Result> results_;
  };

 public:
  template <class Tasks>
  [[gnu::always_inline]] all_into(Tasks& tasks, std::span<Result> results)
      : results_(results.data()) {
    for (auto&& each : tasks) {
      if (children_.size() == results.size()) [[unlikely]] {
        throw_too_few_results();
      }
      add(as_task(each), results[children_.size()]);
    }
  }

  [[gnu::always_inline]] awaiter operator co_await() noexcept { return awaiter(*this); }

 private:
  template <class T>
  [[gnu::always_inline]] void add(task<T>&& child, Result& result) {
    // A task constructs its result, which only for such a type is the same as assigning it.
    if constexpr (std::is_same_v<T, Result> && std::is_trivially_copyable_v<T>) {
      children_.push_back(std::move(child), std::addressof(result));
    } else {
      task_access::require_frame(child);
      children_.push_back(wrap(&assign_result<T, Result>, std::move(child), std::addressof(result)),
                          nullptr);
    }
  }

  friend bool must_start_a_child(const all_into& all) noexcept {
    return all.children_.must_start();
  }

  child_list children_;
  Result* results_;
};

template <class Range>
using dereferenced = decltype(*std::begin(std::declval<Range&>()));

template <class Range>
using contiguous_element = typename decltype(std::span(std::declval<Range&>()))::element_type;

}  // namespace weft::detail
