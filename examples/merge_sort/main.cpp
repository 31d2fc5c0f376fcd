// A stable merge sort in which both the sorting and the merging are fork-join. The children borrow
// their parent's memory, which is safe because when_all outlasts them.
//
// Where equal keys may change places, weft::parallel_sort does the job without a second buffer.

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <iostream>
#include <random>
#include <span>
#include <vector>

#include <weft/weft.hpp>

namespace {

struct record {
  unsigned key = 0;
  std::size_t position = 0;  // Before the sort, so that the check can see a lack of stability.

  friend bool operator==(const record&, const record&) = default;
};

using records = std::span<record>;

/// Pieces this small go to the standard library, whose loops are tighter than any recursion.
constexpr std::size_t serial_size = 2048;

weft::task<> merge_into(records left, records right, records out) {
  if (out.size() <= serial_size) {
    std::ranges::merge(left, right, out.begin(), {}, &record::key, &record::key);
    co_return;
  }
  // Halve the longer run, and cut the other so that equal keys from the left stay in front.
  std::size_t i = left.size() / 2;
  std::size_t j = right.size() / 2;
  if (left.size() >= right.size()) {
    j = std::ranges::lower_bound(right, left[i].key, {}, &record::key) - right.begin();
  } else {
    i = std::ranges::upper_bound(left, right[j].key, {}, &record::key) - left.begin();
  }
  co_await weft::when_all(merge_into(left.first(i), right.first(j), out.first(i + j)),
                          merge_into(left.subspan(i), right.subspan(j), out.subspan(i + j)));
}

/// Both spans start with the same records. They swap roles at each level, so nothing is copied
/// back.
weft::task<> sort_into(records scratch, records out) {
  if (out.size() <= serial_size) {
    std::ranges::stable_sort(out, {}, &record::key);
    co_return;
  }
  const std::size_t half = out.size() / 2;
  co_await weft::when_all(sort_into(out.first(half), scratch.first(half)),
                          sort_into(out.subspan(half), scratch.subspan(half)));
  co_await merge_into(scratch.first(half), scratch.subspan(half), out);
}

weft::task<> merge_sort(records data) {
  std::vector<record> scratch(data.begin(), data.end());
  co_await sort_into(scratch, data);
}

std::vector<record> random_records(std::size_t count) {
  std::minstd_rand random;
  std::vector<record> result(count);
  for (std::size_t i = 0; i < count; ++i) {
    result[i] = {.key = static_cast<unsigned>(random() % 1000), .position = i};
  }
  return result;
}

}  // namespace

int main() {
  std::vector<record> data = random_records(100'001);
  std::vector<record> expected = data;
  std::ranges::stable_sort(expected, {}, &record::key);

  weft::work_stealing_pool pool;
  pool.spawn(merge_sort(data)).get();

  if (data != expected) {
    std::cerr << "merge_sort: the result differs from std::stable_sort's\n";
    return EXIT_FAILURE;
  }
  std::cout << "Sorted " << data.size() << " records on " << pool.stats().pool_size
            << " workers; std::stable_sort agrees.\n";
}
