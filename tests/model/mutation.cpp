#include "model/mutation.hpp"

#include <cstddef>
#include <string>

namespace weft::model {
namespace {

const mutation* active = nullptr;
bool applied = false;

/// Whether `signature`, as the compiler spells it, is that of a member called `name`.
bool is_function(std::string_view signature, std::string_view name) noexcept {
  std::size_t parameters = signature.find('(');
  while (signature.substr(parameters).starts_with("(anonymous namespace)")) {  // From clang.
    parameters = signature.find('(', parameters + 1);
  }
  const std::string_view head = signature.substr(0, parameters);
  return head.ends_with(name) && head.substr(0, head.size() - name.size()).ends_with("::");
}

}  // namespace

const mutation* mutation_at(site where, operation kind, std::memory_order written) noexcept {
  if (active == nullptr || active->kind != kind || active->written != written ||
      !is_function(where.function_name(), active->function)) {
    return nullptr;
  }
  applied = true;
  return active;
}

bool keeps_step(std::string_view name) noexcept {
  if (active == nullptr || active->kind != step || active->function != name) return true;
  applied = true;
  return false;
}

::testing::AssertionResult catches_each(const search& executions,
                                        std::initializer_list<mutation> mutations) {
  std::string survivors;
  int number = 0;
  for (const mutation& each : mutations) {
    ++number;
    active = &each;
    applied = false;
    const bool survived = holds(executions, on_failure::stay_quiet);
    active = nullptr;
    if (applied && !survived) continue;
    survivors += "\n  mutation " + std::to_string(number) + ", of " + std::string(each.function) +
                 (applied ? ", went unnoticed" : ", matches no operation");
  }
  if (survivors.empty()) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << survivors;
}

}  // namespace weft::model
