#include "introspection/dependency_graph.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail {

vertex_id dependency_graph::add(freed_by rule) {
  vertices_.push_back({.rule = rule});
  return size() - 1;
}

void dependency_graph::cut_loose(vertex_id vertex) noexcept {
  set_live(vertex);
  vertices_[vertex].needs.clear();
}

vertex_set dependency_graph::stuck() const {
  std::vector<std::vector<vertex_id>> needed_by(size());
  std::vector<std::size_t> missing(size());  // How many of its needs have yet to turn live.
  std::vector<vertex_id> live;
  for (vertex_id id = 0; id < size(); ++id) {
    const vertex& each = vertices_[id];
    for (const vertex_id needed : each.needs) needed_by[needed].push_back(id);
    if (!each.is_live) missing[id] = each.rule == freed_by::all ? each.needs.size() : 1;
    if (missing[id] == 0) live.push_back(id);
  }
  vertex_set result(size(), true);
  while (!live.empty()) {
    const vertex_id id = live.back();
    live.pop_back();
    result[id] = false;
    for (const vertex_id other : needed_by[id]) {
      if (missing[other] == 0) continue;
      if (--missing[other] == 0) live.push_back(other);
    }
  }
  return result;
}

vertex_set dependency_graph::reachable_from(std::vector<vertex_id> starts) const {
  vertex_set reached(size());
  while (!starts.empty()) {
    const vertex_id id = starts.back();
    starts.pop_back();
    if (reached[id]) continue;
    reached[id] = true;
    starts.insert(starts.end(), vertices_[id].needs.begin(), vertices_[id].needs.end());
  }
  return reached;
}

/// Tarjan's algorithm, with a stack of its own.
class dependency_graph::cycle_search {
 public:
  cycle_search(const dependency_graph& graph, vertex_set within)
      : graph_(graph), unassigned_(std::move(within)), place_(graph.size(), no_vertex) {}

  void search_from(vertex_id root) {
    if (unassigned_[root]) enter(root);
    while (!path_.empty()) {
      visit& top = path_.back();
      const std::vector<vertex_id>& needs = graph_.vertices_[top.id].needs;
      if (top.next_need == needs.size()) {
        leave();
      } else if (const vertex_id next = needs[top.next_need++]; !unassigned_[next]) {
        continue;
      } else if (place_[next] == no_vertex) {
        enter(next);
      } else {
        top.lowest = std::min(top.lowest, place_[next]);
      }
    }
  }

  std::vector<std::vector<vertex_id>> found;

 private:
  struct visit {
    vertex_id id;
    std::size_t lowest;  // The lowest place that it reaches.
    std::size_t next_need = 0;
  };

  void enter(vertex_id id) {
    place_[id] = open_.size();
    open_.push_back(id);
    path_.push_back({.id = id, .lowest = place_[id]});
  }

  void leave() {
    const visit left = path_.back();
    path_.pop_back();
    if (left.lowest < place_[left.id]) {
      path_.back().lowest = std::min(path_.back().lowest, left.lowest);
      return;
    }
    const auto first = open_.begin() + static_cast<std::ptrdiff_t>(left.lowest);
    if (open_.end() - first > 1) found.emplace_back(first, open_.end());
    std::for_each(first, open_.end(), [this](vertex_id id) { unassigned_[id] = false; });
    open_.erase(first, open_.end());
  }

  const dependency_graph& graph_;
  vertex_set unassigned_;
  std::vector<std::size_t> place_;  // In `open_`.
  std::vector<vertex_id> open_;     // Visited, and in no component yet.
  std::vector<visit> path_;
};

std::vector<std::vector<vertex_id>> dependency_graph::cycles(const vertex_set& within) const {
  cycle_search search(*this, within);
  for (vertex_id id = 0; id < size(); ++id) search.search_from(id);
  return std::move(search.found);
}

}  // namespace weft::detail
