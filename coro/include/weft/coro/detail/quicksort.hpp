#pragma once

// The serial parts of parallel_sort: a quicksort that turns to heapsort when it gets too deep.
//
// 1. Elements leave the range only inside `sort_elements`, so a pause or a comparison that throws
//    finds them all there.
// 2. No loop counts on a comparison to end it, so any answers keep the sort finite and in bounds.
// 3. A partition and a heapsort are taken in numbered steps, and may pause after any of them.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <iterator>
#include <utility>

namespace weft::detail {

/// All that the sort may do with its range, by position.
template <class It, class Compare, class Projection>
class sort_elements {
 public:
  sort_elements(It first, Compare& compare, Projection& projection)
      : first_(first), compare_(&compare), projection_(&projection) {}

  [[nodiscard]] bool less(std::int64_t a, std::int64_t b) const { return precedes(*at(a), *at(b)); }

  /// `a` and `b` differ: not every type survives being moved onto itself.
  void swap(std::int64_t a, std::int64_t b) const { std::ranges::iter_swap(at(a), at(b)); }

  /// Moves element `i` left, past its neighbour and then past all greater ones from `first` on.
  /// Not by swaps, with which the whole sort takes half as long again under g++.
  void insert(std::int64_t i, std::int64_t first) const {
    std::iter_value_t<It> held = std::ranges::iter_move(at(i));
    try {
      do {
        *at(i) = std::ranges::iter_move(at(i - 1));
        --i;
      } while (i > first && precedes(held, *at(i - 1)));
    } catch (...) {
      *at(i) = std::move(held);
      throw;
    }
    *at(i) = std::move(held);
  }

 private:
  template <class A, class B>
  bool precedes(A& a, B& b) const {
    return std::invoke(*compare_, std::invoke(*projection_, a), std::invoke(*projection_, b));
  }

  [[nodiscard]] It at(std::int64_t i) const {
    return first_ + static_cast<std::iter_difference_t<It>>(i);
  }

  It first_;
  Compare* compare_;
  Projection* projection_;
};

/// Positions that are yet to be sorted. The element before them, if there is one, is in its final
/// place, and no other part reads it.
struct sort_part {
  static sort_part whole(std::int64_t size) noexcept {
    return {0, size, 2 * static_cast<int>(std::bit_width(static_cast<std::uint64_t>(size)))};
  }

  [[nodiscard]] std::int64_t size() const noexcept { return last - first; }
  /// Whether it is for `insertion_sort`.
  [[nodiscard]] bool is_small() const noexcept { return size() <= 16; }

  std::int64_t first;
  std::int64_t last;
  int levels_left;
};

/// The number of comparisons that are made in one go, with no branch on their answers.
inline constexpr std::int64_t sort_block = 64;

template <class Elements>
void insertion_sort(Elements elements, sort_part part) {
  for (std::int64_t next = part.first + 1; next < part.last; ++next) {
    if (elements.less(next, next - 1)) elements.insert(next, part.first);
  }
}

/// Each step sifts one element down: first to build the heap, then to empty it.
template <class Elements>
class heapsort_steps {
 public:
  heapsort_steps(Elements elements, sort_part part) : elements_(std::move(elements)), part_(part) {}

  [[nodiscard]] std::int64_t count() const noexcept { return parents() + part_.size() - 1; }

  void operator()(std::int64_t from, std::int64_t to) const {
    for (std::int64_t step = from; step != to; ++step) {
      if (step < parents()) {
        sift_down(parents() - 1 - step, part_.size());
      } else {
        const std::int64_t heap_size = count() - step;
        elements_.swap(part_.first, part_.first + heap_size);
        sift_down(0, heap_size);
      }
    }
  }

 private:
  [[nodiscard]] std::int64_t parents() const noexcept { return part_.size() / 2; }

  void sift_down(std::int64_t node, std::int64_t heap_size) const {
    const std::int64_t root = part_.first;
    while (node < heap_size / 2) {
      std::int64_t child = (2 * node) + 1;
      if (child + 1 < heap_size && elements_.less(root + child, root + child + 1)) ++child;
      if (!elements_.less(root + node, root + child)) return;
      elements_.swap(root + node, root + child);
      node = child;
    }
  }

  Elements elements_;
  sort_part part_;
};

template <class Elements>
std::int64_t median_of(Elements elements, std::int64_t a, std::int64_t b, std::int64_t c) {
  const bool a_below_b = elements.less(a, b);
  const bool a_below_c = elements.less(a, c);
  const bool b_below_c = elements.less(b, c);
  if (a_below_b != a_below_c) return a;
  return a_below_b == b_below_c ? b : c;
}

/// A position in each ninth of `part`. They are unevenly spaced, or periodic input could give nine
/// equal samples.
std::array<std::int64_t, 9> pivot_samples(sort_part part) noexcept;

template <class Elements>
std::int64_t choose_pivot(Elements elements, sort_part part) {
  if (part.size() <= 2 * sort_block) {
    const std::int64_t quarter = part.size() / 4;
    return median_of(elements, part.first + quarter, part.first + (2 * quarter),
                     part.last - quarter);
  }
  const std::array<std::int64_t, 9> at = pivot_samples(part);
  const std::int64_t a = median_of(elements, at[0], at[1], at[2]);
  const std::int64_t b = median_of(elements, at[3], at[4], at[5]);
  const std::int64_t c = median_of(elements, at[6], at[7], at[8]);
  return median_of(elements, a, b, c);
}

/// Partitions from both ends, with the pivot kept in front. Each step compares one block with the
/// pivot, notes as bits which of its elements are on the wrong side, and swaps them with those of
/// the last block from the other end.
///
/// Elements that equal the pivot go right. If it later comes up again, it equals the element before
/// its part; then they go left, and are done with. So many equal keys take two passes.
template <class Elements>
class partition_steps {
 public:
  partition_steps(Elements elements, sort_part part)
      : elements_(std::move(elements)), part_(part), left_(part.first + 1), right_(part.last) {}

  [[nodiscard]] std::int64_t count() const noexcept {
    return (part_.size() - 1 + sort_block - 1) / sort_block;
  }

  void operator()(std::int64_t from, std::int64_t to) {
    const std::int64_t pivot = part_.first;
    if (from == 0) {
      swap_if_apart(pivot, choose_pivot(elements_, part_));
      pivot_is_least_ = pivot > 0 && !elements_.less(pivot - 1, pivot);
    }
    for (std::int64_t step = from; step != to; ++step) {
      if (pivot_is_least_) {
        examine_block([&](std::int64_t i) { return !elements_.less(pivot, i); });
      } else {
        examine_block([&](std::int64_t i) { return elements_.less(i, pivot); });
      }
      swap_strays();
    }
  }

  /// After the last step: puts the pivot in its place, and returns what remains on either side.
  std::array<sort_part, 2> finish() {
    std::int64_t middle = left_;
    while (left_strays_ != 0) swap_if_apart(left_ - 1 - take_lowest(left_strays_), --middle);
    while (right_strays_ != 0) swap_if_apart(right_ + take_lowest(right_strays_), middle++);
    swap_if_apart(part_.first, middle - 1);
    const int levels = part_.levels_left - 1;
    return {sort_part{part_.first, pivot_is_least_ ? part_.first : middle - 1, levels},
            sort_part{middle, part_.last, levels}};
  }

 private:
  static int take_lowest(std::uint64_t& bits) noexcept {
    const int lowest = std::countr_zero(bits);
    bits &= bits - 1;
    return lowest;
  }

  template <class Predicate>
  void examine_block(Predicate goes_left) {
    const std::int64_t size = std::min(sort_block, right_ - left_);
    std::uint64_t strays = 0;
    if (left_strays_ == 0) {
      for (std::int64_t i = 0; i != size; ++i) strays = (2 * strays) + !goes_left(left_ + i);
      left_ += size;
      left_strays_ = strays;
    } else {
      for (std::int64_t i = 0; i != size; ++i) strays = (2 * strays) + goes_left(right_ - 1 - i);
      right_ -= size;
      right_strays_ = strays;
    }
  }

  void swap_strays() {
    // Copies, which a store to an element cannot alias.
    const Elements elements = elements_;
    const std::int64_t left = left_;
    const std::int64_t right = right_;
    std::uint64_t left_strays = left_strays_;
    std::uint64_t right_strays = right_strays_;
    while (left_strays != 0 && right_strays != 0) {
      elements.swap(left - 1 - take_lowest(left_strays), right + take_lowest(right_strays));
    }
    left_strays_ = left_strays;
    right_strays_ = right_strays;
  }

  void swap_if_apart(std::int64_t a, std::int64_t b) const {
    if (a != b) elements_.swap(a, b);
  }

  Elements elements_;
  sort_part part_;
  bool pivot_is_least_ = false;
  // What lies between these two is yet to be examined. Bit 0 of each mask is the element next to
  // that gap, and between steps one mask is empty.
  std::int64_t left_;
  std::int64_t right_;
  std::uint64_t left_strays_ = 0;
  std::uint64_t right_strays_ = 0;
};

template <class Elements>
void sort_serially(Elements elements, sort_part part) {
  if (part.is_small()) {
    insertion_sort(elements, part);
  } else if (part.levels_left == 0) {
    const heapsort_steps heapsort(elements, part);
    heapsort(0, heapsort.count());
  } else {
    partition_steps partition(elements, part);
    partition(0, partition.count());
    for (const sort_part side : partition.finish()) sort_serially(elements, side);
  }
}

/// About how many steps of a partition take as long as `sort_serially`.
std::uint64_t steps_to_sort(sort_part part) noexcept;

}  // namespace weft::detail
