#include "count_file.hpp"

#include <algorithm>
#include <limits>
#include <span>
#include <vector>

#include <weft/io.hpp>

namespace word_count {
namespace {

// A file is cut into stripes that each have one buffer, so its size does not add to the memory.
constexpr std::int64_t buffer_size = std::int64_t{64} << 10;
constexpr std::int64_t smallest_stripe = std::int64_t{1} << 20;
constexpr std::int64_t most_stripes = 64;

/// Counts what `read(buffer, bytes so far)` gives, until that is nothing or `size` bytes.
template <class Read>
weft::task<tally> count_reads(Read read, std::int64_t size, std::atomic<std::int64_t>& bytes_read) {
  std::vector<char> buffer(static_cast<std::size_t>(std::min(size, buffer_size)));
  tally total;
  while (total.bytes < size) {
    const auto wanted = static_cast<std::size_t>(std::min(size - total.bytes, buffer_size));
    const std::size_t count = co_await read(std::span(buffer).first(wanted), total.bytes);
    if (count == 0) break;
    total = join(total, tally_of({buffer.data(), count}));
    bytes_read += static_cast<std::int64_t>(count);
  }
  co_return total;
}

}  // namespace

weft::task<tally> count_file(std::filesystem::path path, weft::any_duration timeout,
                             std::atomic<std::int64_t>& bytes_read) {
  weft::io::file file = co_await weft::io::file::open(path);
  const std::int64_t size = co_await file.size();
  if (size == 0) {
    const auto read = [&](std::span<char> room, std::int64_t) { return file.read_some(room); };
    constexpr auto unlimited = std::numeric_limits<std::int64_t>::max();
    co_return co_await weft::with_timeout(count_reads(read, unlimited, bytes_read), timeout);
  }

  const std::int64_t stripe_size = std::max(smallest_stripe, (size / most_stripes) + 1);
  const auto count_stripe = [&](std::int64_t stripe) {
    const std::int64_t start = stripe * stripe_size;
    const auto read = [&file, start](std::span<char> room, std::int64_t done) {
      return file.read_some_at(start + done, room);
    };
    return count_reads(read, std::min(stripe_size, size - start), bytes_read);
  };
  const std::int64_t stripe_count = ((size - 1) / stripe_size) + 1;
  co_return co_await weft::parallel_reduce(0, stripe_count, tally(), count_stripe, join);
}

}  // namespace word_count
