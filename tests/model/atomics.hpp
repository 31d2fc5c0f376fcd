#pragma once

#include <atomic>
#include <cstdint>
#include <type_traits>

#include <weft/coro/duration.hpp>

#include "model/mutation.hpp"
#include "model/relacy.hpp"

namespace weft::model {

/// A `cell` that obeys the mutation under way.
class mutable_cell : private cell {
 public:
  using cell::cell;
  using cell::futex_wait;
  using cell::futex_wake_all;

 protected:
  using cell::update;

  [[nodiscard]] std::int64_t load(std::memory_order order, site where) const;
  void store(std::int64_t value, std::memory_order order, site where);
  std::int64_t modify(update how, std::int64_t operand, std::memory_order order, site where);
  bool compare_exchange(std::int64_t& expected, std::int64_t desired, std::memory_order success,
                        std::memory_order failure, site where);
};

/// As much of `std::atomic` as the library uses.
template <class T>
class atomic : public mutable_cell {
 public:
  explicit atomic(T value = T()) : mutable_cell(encode(value)) {}

  [[nodiscard]] T load(std::memory_order order, site where = site::current()) const {
    return decode(mutable_cell::load(order, where));
  }
  void store(T value, std::memory_order order, site where = site::current()) {
    mutable_cell::store(encode(value), order, where);
  }
  T exchange(T value, std::memory_order order, site where = site::current()) {
    return decode(modify(update::exchange, encode(value), order, where));
  }
  T fetch_add(T amount, std::memory_order order, site where = site::current()) {
    return decode(modify(update::add, encode(amount), order, where));
  }
  T fetch_sub(T amount, std::memory_order order, site where = site::current()) {
    return decode(modify(update::add, -encode(amount), order, where));
  }
  T fetch_or(T bits, std::memory_order order, site where = site::current()) {
    return decode(modify(update::bit_or, encode(bits), order, where));
  }
  bool compare_exchange_strong(T& expected, T desired, std::memory_order success,
                               std::memory_order failure = seq_cst, site where = site::current()) {
    std::int64_t found = encode(expected);
    const bool exchanged = compare_exchange(found, encode(desired), success, failure, where);
    expected = decode(found);
    return exchanged;
  }

 private:
  static std::int64_t encode(T value) noexcept {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<std::intptr_t>(value);
    } else {
      return static_cast<std::int64_t>(value);
    }
  }
  static T decode(std::int64_t value) noexcept {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<T>(value);  // NOLINT(performance-no-int-to-ptr)
    } else {
      return static_cast<T>(value);
    }
  }
};

/// The library's calls on an `atomic` find these two by their argument. No deadline ever comes, so
/// a lost wake-up shows as a deadlock.
void futex_wait(const mutable_cell& word, std::uint32_t expected, time_point deadline,
                site where = site::current());
void futex_wake_one(const mutable_cell* word, site where = site::current());

/// Takes the place of `detail::native_atomics`.
struct atomics {
  template <class T>
  using atomic = model::atomic<T>;
  using mutex = model::mutex;

  /// Relacy runs each thread in program order, so there is no compiler to stop.
  static void light_fence() noexcept {}
  static void heavy_fence(site where = site::current()) noexcept;
  static bool has_heavy_fence() noexcept { return true; }
};

}  // namespace weft::model
