#pragma once

#include <functional>

#include <weft/coro/detail/futex_mutex.hpp>
#include <weft/coro/detail/intrusive_list.hpp>

namespace weft::detail {

class executor_core;

/// The strands on one executor that have not terminated. Any thread may use it.
class strand_list {
 public:
  struct entry : list_hook<entry> {
    explicit entry(executor_core* listed) noexcept : list_hook{}, strand(listed) {}
    /// Null for the place of a `for_each` that is under way.
    executor_core* const strand;
  };

  void add(entry& added) noexcept;
  void remove(entry& removed) noexcept;
  [[nodiscard]] bool empty() const noexcept;

  /// `visit` must not throw. It runs with no lock held, so it may make and end strands, and its own
  /// stays alive meanwhile.
  void for_each(const std::function<void(executor_core&)>& visit) noexcept;

 private:
  mutable futex_mutex lock_;
  intrusive_list<entry> entries_;
};

}  // namespace weft::detail
