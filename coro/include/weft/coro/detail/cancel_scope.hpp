#pragma once

#include <weft/coro/detail/stop_tree.hpp>

namespace weft::detail {

/// Puts the running task in a cancel scope of its own for the life of a local variable.
class cancel_scope : public stop_node {
 public:
  explicit cancel_scope(link_kind kind = link_kind::cancel_scope) noexcept;
  explicit cancel_scope(stop_trigger trigger) noexcept;
  cancel_scope(link_kind kind, task_context context,
               stop_trigger trigger = stop_trigger::none) noexcept;
  ~cancel_scope();
};

}  // namespace weft::detail
