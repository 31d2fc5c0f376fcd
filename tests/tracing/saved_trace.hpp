#pragma once

#include <nlohmann/json.hpp>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "diagnostics/common.hpp"
#include "support/scratch_folder.hpp"

// Not in namespace weft, whose functions a trace passes over.
namespace tracing {

using namespace diagnostics;
using ::testing::Contains;
using ::testing::Each;
using ::testing::SizeIs;
using weft::testing::scratch_folder;

/// An event as a viewer reads it. Times are in nanoseconds.
struct shown_event {
  std::string phase;
  std::string category;
  std::string name;
  std::string track;
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int64_t id = 0;
  nlohmann::json args;
};

/// The slices at the two ends of an arrow.
struct shown_arrow {
  shown_event from;
  shown_event to;
};

/// A trace file, read by a strict parser. Reading it checks what viewers insist on: slices nest,
/// arrows start and end in slices and point forwards, and each wait has two ends.
class saved_trace {
 public:
  explicit saved_trace(const std::filesystem::path& file);
  /// Saves the trace of this process, and reads it.
  static saved_trace now();

  /// In the order of time. An empty `name` stands for any.
  [[nodiscard]] std::vector<shown_event> events(std::string_view phase,
                                                std::string_view name = {}) const;
  /// Those of jobs and tasks.
  [[nodiscard]] std::vector<shown_event> slices(std::string_view name = {}) const;
  /// Each from its beginning to its end.
  [[nodiscard]] std::vector<shown_event> waits(std::string_view what = {}) const;
  [[nodiscard]] const std::vector<shown_arrow>& arrows() const { return arrows_; }
  /// "waker -> woken" for each arrow.
  [[nodiscard]] std::vector<std::string> arrow_names() const;
  [[nodiscard]] std::vector<std::int64_t> counter(std::string_view name) const;
  [[nodiscard]] const std::vector<std::string>& tracks() const { return tracks_; }

 private:
  std::vector<shown_event> events_;
  std::vector<shown_arrow> arrows_;
  std::vector<std::string> tracks_;
};

std::vector<std::string> names_of(const std::vector<shown_event>& events);

/// Traces for the life of a test.
struct traced {
  traced() { weft::start_tracing(); }
  traced(const traced&) = delete;
  traced& operator=(const traced&) = delete;
  ~traced() { weft::stop_tracing(); }
};

}  // namespace tracing
