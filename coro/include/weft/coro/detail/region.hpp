#pragma once

#include <weft/coro/detail/stop_tree.hpp>

namespace weft::detail {

/// Puts the running task in a region of its own for the life of a local variable.
class region : public stop_node {
 public:
  explicit region(link_kind kind = link_kind::region) noexcept;
  ~region();
};

}  // namespace weft::detail
