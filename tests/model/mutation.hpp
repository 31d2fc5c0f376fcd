#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "model/relacy.hpp"

namespace weft::model {

enum class operation : std::uint8_t {
  load,
  store,
  update,  ///< An exchange, a compare-and-exchange or a `fetch_` operation.
  fence,
  step,  ///< Something that a scenario does as the library's own caller does.
};

/// One deliberate fault, applied at run time to every such operation of one function.
struct mutation {
  enum class effect : std::uint8_t { weaken, skip, split };

  effect what;
  /// The function's name, or the step's.
  std::string_view function;
  operation kind;
  /// The order in the source, which tells a function's operations apart.
  std::memory_order written = std::memory_order_seq_cst;
  std::memory_order weakened = written;
};

using enum operation;
inline constexpr auto relaxed = std::memory_order_relaxed;
inline constexpr auto acquire = std::memory_order_acquire;
inline constexpr auto release = std::memory_order_release;
inline constexpr auto acq_rel = std::memory_order_acq_rel;
inline constexpr auto seq_cst = std::memory_order_seq_cst;

constexpr mutation weaken(std::string_view function, operation kind, std::memory_order written,
                          std::memory_order weakened) {
  return {mutation::effect::weaken, function, kind, written, weakened};
}

/// An update that is skipped only reads.
constexpr mutation skip(std::string_view function, operation kind,
                        std::memory_order written = seq_cst) {
  return {mutation::effect::skip, function, kind, written};
}

/// Makes an update a load and then a store.
constexpr mutation split(std::string_view function, std::memory_order written) {
  return {mutation::effect::split, function, update, written};
}

/// The mutation under way, if it is about this operation.
const mutation* mutation_at(site where, operation kind, std::memory_order written) noexcept;

/// False while the step of that name is mutated away.
bool keeps_step(std::string_view name) noexcept;

/// Whether `executions` finds a fault under each of `mutations`, taken one at a time.
::testing::AssertionResult catches_each(const search& executions,
                                        std::initializer_list<mutation> mutations);

}  // namespace weft::model
