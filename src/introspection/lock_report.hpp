#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "introspection/labels.hpp"
#include "introspection/wait_graph.hpp"

namespace weft::detail {

/// The dump's text on who holds which lock, and on cycles of waits.
class lock_report {
 public:
  /// Looks at every executor.
  explicit lock_report(function_names& names);

  /// The lines that name the holders of `locks`.
  std::vector<std::string> holders_of(std::span<const wait_queue* const> locks);
  /// The cycles that `waits` are in or depend on.
  std::string cycles_behind(std::span<const wait* const> waits);

 private:
  /// The nearest at or above `task` in the user's code, or else its own.
  const std::source_location& site_of(const wait_graph::task_record& task);
  std::string describe(const wait_graph::hold_record& hold);
  const std::vector<std::string>& describe(const wait_graph::lock_record& lock);
  std::string describe(const wait_graph::wait_record& waiting);
  std::string describe(const std::vector<std::vector<vertex_id>>& cycles, const char* heading);

  function_names& names_;
  wait_graph graph_;
  /// Each lock in the latest of its epochs.
  std::unordered_map<const wait_queue*, std::uint64_t> epochs_;
  std::unordered_map<const wait_graph::lock_record*, std::vector<std::string>> lines_;
};

}  // namespace weft::detail
