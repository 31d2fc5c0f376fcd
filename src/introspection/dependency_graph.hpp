#pragma once

// A directed graph of what needs what, and the questions that find a deadlock in it.

#include <cstddef>
#include <limits>
#include <vector>

namespace weft::detail {

using vertex_id = std::size_t;
inline constexpr vertex_id no_vertex = std::numeric_limits<vertex_id>::max();

/// One flag for each vertex.
using vertex_set = std::vector<bool>;

/// Nothing here recurses, since a chain of tasks may have any length.
class dependency_graph {
 public:
  /// Whether a vertex may go on once any of those that it needs may, or only once all may.
  enum class freed_by : bool { any, all };

  vertex_id add(freed_by rule = freed_by::any);
  void add_need(vertex_id from, vertex_id needed) { vertices_[from].needs.push_back(needed); }
  /// It may go on, whatever it needs.
  void set_live(vertex_id vertex) noexcept { vertices_[vertex].is_live = true; }
  /// The same, and it is part of no cycle.
  void cut_loose(vertex_id vertex) noexcept;

  [[nodiscard]] std::size_t size() const noexcept { return vertices_.size(); }
  /// Those that can never go on.
  [[nodiscard]] vertex_set stuck() const;
  [[nodiscard]] vertex_set reachable_from(std::vector<vertex_id> starts) const;
  /// The strongly connected components of `within` that have more than one vertex.
  [[nodiscard]] std::vector<std::vector<vertex_id>> cycles(const vertex_set& within) const;

 private:
  struct vertex {
    std::vector<vertex_id> needs{};
    freed_by rule = freed_by::any;
    bool is_live = false;
  };

  class cycle_search;

  std::vector<vertex> vertices_;
};

}  // namespace weft::detail
