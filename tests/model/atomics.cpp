#include "model/atomics.hpp"

#include <algorithm>
#include <utility>

namespace weft::model {
namespace {

using effect = mutation::effect;

bool has_effect(const mutation* change, effect what) noexcept {
  return change != nullptr && change->what == what;
}

std::memory_order order_under(const mutation* change, std::memory_order written) noexcept {
  return change != nullptr ? change->weakened : written;
}

std::memory_order reading_half(std::memory_order order) noexcept {
  if (order == acq_rel) return acquire;
  return order == release ? relaxed : order;
}

std::memory_order writing_half(std::memory_order order) noexcept {
  if (order == acq_rel) return release;
  return order == acquire ? relaxed : order;
}

}  // namespace

std::int64_t mutable_cell::load(std::memory_order order, site where) const {
  return cell::load(order_under(mutation_at(where, operation::load, order), order), where);
}

void mutable_cell::store(std::int64_t value, std::memory_order order, site where) {
  const mutation* const change = mutation_at(where, operation::store, order);
  if (!has_effect(change, effect::skip)) cell::store(value, order_under(change, order), where);
}

std::int64_t mutable_cell::modify(update how, std::int64_t operand, std::memory_order order,
                                  site where) {
  const mutation* const change = mutation_at(where, operation::update, order);
  if (change == nullptr || change->what == effect::weaken) {
    return cell::modify(how, operand, order_under(change, order), where);
  }
  const std::int64_t before = cell::load(reading_half(order), where);
  if (change->what == effect::split) {
    std::int64_t after = operand;
    if (how == update::add) after += before;
    if (how == update::bit_or) after |= before;
    cell::store(after, writing_half(order), where);
  }
  return before;
}

bool mutable_cell::compare_exchange(std::int64_t& expected, std::int64_t desired,
                                    std::memory_order success, std::memory_order failure,
                                    site where) {
  const mutation* const change = mutation_at(where, operation::update, success);
  if (change == nullptr || change->what == effect::weaken) {
    success = order_under(change, success);
    return cell::compare_exchange(expected, desired, success,
                                  std::min(failure, reading_half(success)), where);
  }
  const std::int64_t found = cell::load(reading_half(success), where);
  if (std::exchange(expected, found) != found) return false;
  if (change->what == effect::split) cell::store(desired, writing_half(success), where);
  return true;
}

void futex_wait(const mutable_cell& word, std::uint32_t expected, time_point /*deadline*/,
                site where) {
  word.futex_wait(expected, where);
}

void futex_wake_one(const mutable_cell* word, site where) { word->futex_wake_all(where); }

void atomics::heavy_fence(site where) noexcept {
  if (mutation_at(where, operation::fence, seq_cst) == nullptr) system_wide_fence(where);
}

}  // namespace weft::model
