#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <exception>
#include <memory>
#include <utility>
#include <vector>

#include <weft/weft.hpp>

namespace weft::testing {

/// Follows the jobs of a workload. It allocates nothing while that runs.
class job_tracker {
  struct entry {
    std::atomic<int> runs{0};
    std::atomic<bool> freed{false};
    bool must_run = false;
    future<> result;
  };

 public:
  /// A job that cannot fail.
  class marker {
   public:
    explicit marker(entry& own) noexcept : own_(&own) {}
    void operator()() const noexcept { ++own_->runs; }

   private:
    struct note_freed {
      void operator()(entry* own) const noexcept { own->freed = true; }
    };
    std::unique_ptr<entry, note_freed> own_;
  };

  /// `submit(marker)` gives a future, and the marker must then run; or it throws, and it must not.
  template <class Submit>
  future<>& expect_run(Submit submit) {
    future<>& result = expect_run_or_error(submit);
    entries_[count_ - 1].must_run = true;
    return result;
  }

  /// The same, but the future may hold an error instead.
  template <class Submit>
  future<>& expect_run_or_error(Submit submit) {
    entry& next = entries_.at(count_++);
    return next.result = submit(marker(next));
  }

  /// Runs `work` on `target` and waits for it.
  void complete(executor& target, task<> work);

  /// Once the executors are gone: checks each job, and gives the errors in the futures.
  std::vector<std::exception_ptr> settle();

 private:
  std::array<entry, 16> entries_;
  std::size_t count_ = 0;
};

}  // namespace weft::testing
