#pragma once

// What the snapshots have in common.

#include <exception>

#include "executor/executor_core.hpp"

namespace weft::detail {

/// Runs the steps of a walk, which must not throw, and keeps the first error for later.
class deferred_error {
 public:
  template <class Step>
  void attempt(Step step) noexcept {
    try {
      if (!error_) step();
    } catch (...) {
      error_ = std::current_exception();
    }
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  std::exception_ptr error_;
};

/// Visits `core` and the strands on it.
template <class Visit>
void for_each_host(executor_core& core, const Visit& visit) noexcept {
  visit(core);
  core.lifecycle().strands().for_each([&](executor_core& each) { for_each_host(each, visit); });
}

/// Those of its strands too.
template <class Visit>
void for_each_root(executor_core& core, const Visit& visit) noexcept {
  for_each_host(core, [&](executor_core& host) {
    for (sharded_counters::shard& shard : host.counters().shards()) visit(shard.root);
  });
}

}  // namespace weft::detail
