#pragma once

// The inside of parallel_scan. A block can only be scanned once the total of all before it is
// known, so there are two passes:
//
// 1. One task scans blocks from the front, while the others sum up blocks from the back, until they
//    meet. Nobody needs the sum of the tail.
// 2. The sums give the total before each remaining block, and those are scanned side by side.
//
// So only what the others took is read twice, and a lone thread makes a single pass.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include <weft/coro/detail/loop_splitting.hpp>
#include <weft/coro/detail/scan_blocks.hpp>
#include <weft/coro/parallel.hpp>

namespace weft::detail {

enum class scan_kind { inclusive, exclusive };

/// All that the scan does with its input and output, by position.
template <scan_kind Kind, class In, class Out, class Combine, class Projection>
class scan_elements {
 public:
  using total_type = std::iter_value_t<Out>;

  scan_elements(In input, Out output, Combine& combine, Projection& projection)
      : input_(input), output_(output), combine_(&combine), projection_(&projection) {}

  [[nodiscard]] total_type read(std::int64_t i) const {
    return std::invoke(*projection_, input_[static_cast<std::iter_difference_t<In>>(i)]);
  }

  void write(std::int64_t i, const total_type& total) const {
    output_[static_cast<std::iter_difference_t<Out>>(i)] = total;
  }

  [[nodiscard]] total_type combine(total_type left, total_type right) const {
    return std::invoke(*combine_, std::move(left), std::move(right));
  }

  [[nodiscard]] total_type sum(total_type total, std::int64_t from, std::int64_t to) const {
    for (std::int64_t i = from; i != to; ++i) total = combine(std::move(total), read(i));
    return total;
  }

  [[nodiscard]] total_type scan(total_type total, std::int64_t from, std::int64_t to) const {
    for (std::int64_t i = from; i != to; ++i) {
      total_type next = read(i);  // First, since the output may be the input.
      if constexpr (Kind == scan_kind::exclusive) write(i, total);
      total = combine(std::move(total), std::move(next));
      if constexpr (Kind == scan_kind::inclusive) write(i, total);
    }
    return total;
  }

 private:
  In input_;
  Out output_;
  Combine* combine_;
  Projection* projection_;
};

template <class Elements>
class two_pass_scan {
  using total = typename Elements::total_type;

 public:
  two_pass_scan(Elements elements, std::int64_t first, std::int64_t last)
      : elements_(elements),
        threads_(this_thread.home->concurrency()),
        blocks_(first, last, threads_),
        totals_(blocks_.count() + 1) {}

  /// Returns `init` combined with every element.
  task<total> run(total init) {
    const auto meet = [&](std::int64_t i) {
      return i == 0 ? scan_from_front(init) : sum_from_back();
    };
    const std::int64_t tail = blocks_.count();
    status ended = co_await try_await(weft::parallel_for(0, std::min(threads_, tail), meet));
    co_await propagate(ended);

    const std::int64_t front = blocks_.front();
    totals_[front] = std::move(init);
    const auto carry = [&](std::int64_t from, std::int64_t to) {
      for (std::int64_t i = from; i != to; ++i) {
        before(i + 1) = elements_.combine(before(i), std::move(before(i + 1)));
      }
    };
    auto_partitioner partitioner;
    ended = co_await try_await(run_in_order(front, tail, carry, partitioner));
    co_await propagate(ended);

    // Backwards, so that the tail, which is the longest, starts first.
    const auto finish = [&](std::int64_t i) { return scan_block(tail - i, before(tail - i)); };
    ended = co_await try_await(weft::parallel_for(0, tail - front + 1, finish));
    co_await propagate(ended);
    co_return std::move(before(tail));
  }

 private:
  total& before(std::int64_t block) { return *totals_[block]; }

  task<> scan_block(std::int64_t block, total& running) {
    const auto steps = [&](std::int64_t from, std::int64_t to) {
      running = elements_.scan(std::move(running), from, to);
    };
    auto_partitioner partitioner;
    status ended = co_await try_await(
        run_in_order(blocks_.first_of(block), blocks_.last_of(block), steps, partitioner));
    co_await propagate(ended);
  }

  task<> scan_from_front(total& running) {
    while (const std::optional<std::int64_t> block = blocks_.take_front()) {
      status ended = co_await try_await(scan_block(*block, running));
      co_await propagate(ended);
    }
  }

  task<> sum_from_back() {
    auto_partitioner partitioner;
    while (const std::optional<std::int64_t> block = blocks_.take_back()) {
      const std::int64_t first = blocks_.first_of(*block);
      total sum = elements_.read(first);
      const auto steps = [&](std::int64_t from, std::int64_t to) {
        sum = elements_.sum(std::move(sum), from, to);
      };
      status ended =
          co_await try_await(run_in_order(first + 1, blocks_.last_of(*block), steps, partitioner));
      co_await propagate(ended);
      totals_[*block + 1] = std::move(sum);
    }
  }

  Elements elements_;
  std::int64_t threads_;
  scan_blocks blocks_;
  /// For each block: after the first pass the sum of the one before it, then of all before it.
  std::vector<std::optional<total>> totals_;
};

}  // namespace weft::detail
