// Three stages joined by bounded channels: one producer, several workers, and a slow consumer. Full
// channels hold the producer back, so the work in flight stays bounded however long the input is.
// An exception in any stage would cancel the others and come out of get().

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <optional>

#include <weft/weft.hpp>

namespace {

using namespace std::chrono_literals;
using numbers = weft::channel<std::int64_t>;

constexpr std::int64_t count = 2000;
constexpr int capacity = 8;
constexpr int workers = 4;

struct progress {
  std::atomic<std::int64_t> consumed = 0;
  std::int64_t largest_lead = 0;
  std::int64_t sum = 0;
};

weft::task<> produce(numbers& out, progress& seen) {
  for (std::int64_t n = 1; n <= count; ++n) {
    co_await out.send(n);
    seen.largest_lead = std::max(seen.largest_lead, n - seen.consumed);
  }
  out.close();
}

weft::task<> square(numbers& in, numbers& out) {
  for (;;) {
    const std::optional<std::int64_t> n = co_await in.receive();
    if (!n) co_return;
    co_await out.send(*n * *n);
  }
}

weft::task<> square_in_parallel(numbers& in, numbers& out) {
  co_await weft::parallel_for(0, workers, [&](int) { return square(in, out); });
  out.close();  // Only now has the last worker sent its last value.
}

weft::task<> consume(numbers& in, progress& seen) {
  for (;;) {
    const std::optional<std::int64_t> value = co_await in.receive();
    if (!value) co_return;
    seen.sum += *value;
    if (++seen.consumed % 100 == 0) co_await weft::sleep_for(2ms);  // As if it wrote a batch.
  }
}

weft::task<> run_pipeline(progress& seen) {
  numbers inputs(capacity);
  numbers squares(capacity);
  co_await weft::when_all(produce(inputs, seen), square_in_parallel(inputs, squares),
                          consume(squares, seen));
}

}  // namespace

int main() {
  progress seen;
  weft::work_stealing_pool pool;
  pool.spawn(run_pipeline(seen)).get();

  constexpr std::int64_t expected_sum = count * (count + 1) * (2 * count + 1) / 6;
  // Two full channels, and a value in the hands of each worker and of the consumer.
  constexpr std::int64_t allowed_lead = (2 * capacity) + workers + 1;
  std::cout << "The first " << count << " squares add up to " << seen.sum << " (expected "
            << expected_sum << ").\nThe producer was at most " << seen.largest_lead
            << " values ahead (allowed " << allowed_lead << ").\n";
  return seen.sum == expected_sum && seen.largest_lead <= allowed_lead ? EXIT_SUCCESS
                                                                       : EXIT_FAILURE;
}
