#pragma once

#include <cstdint>
#include <memory>

namespace weft::detail {

class job_state;
class local_values;

/// The values of the `task_local`s that are set, or null. They never change, so tasks share them.
using shared_locals = std::shared_ptr<const local_values>;

struct job_with_locals {
  job_state* job;
  shared_locals locals;
};

/// What a cancel scope passes on to the tasks in it: their job and their task-local values. It is
/// one word, tagged if it may have values, so that a program without any pays no memory for them.
class task_context {
 public:
  explicit task_context(job_state* job) noexcept : word_(reinterpret_cast<std::uintptr_t>(job)) {}
  /// Borrows `both`.
  explicit task_context(job_with_locals& both) noexcept
      : word_(reinterpret_cast<std::uintptr_t>(&both) | borrows) {}

  // NOLINTBEGIN(performance-no-int-to-ptr): the word is a tagged pointer.
  [[nodiscard]] job_state* job() const noexcept {
    return (word_ & borrows) != 0 ? both().job : reinterpret_cast<job_state*>(word_);
  }
  /// Null if none is set.
  [[nodiscard]] const shared_locals* locals() const noexcept {
    return (word_ & borrows) != 0 && both().locals != nullptr ? &both().locals : nullptr;
  }
  /// What it borrows, or null.
  [[nodiscard]] job_with_locals* borrowed() const noexcept {
    return (word_ & borrows) != 0 ? &both() : nullptr;
  }

 private:
  static constexpr std::uintptr_t borrows = 1;

  [[nodiscard]] job_with_locals& both() const noexcept {
    return *reinterpret_cast<job_with_locals*>(word_ - borrows);
  }
  // NOLINTEND(performance-no-int-to-ptr)

  std::uintptr_t word_;
};

}  // namespace weft::detail
