// What cannot be sorted or scanned in parallel, each beside a twin that can.

#include <list>
#include <vector>

#include <weft/coro/parallel_scan.hpp>
#include <weft/coro/parallel_sort.hpp>

using weft::task;

#ifdef MISUSE
task<> scan_into_packed_bits(std::vector<bool>& flags) {
  // refused: such as std::vector<char>
  return weft::parallel_scan(flags, flags, std::logical_or());
}
#else
task<> scan_from_packed_bits(const std::vector<bool>& flags, std::vector<char>& seen) {
  return weft::parallel_scan(flags, seen, std::logical_or());
}
#endif

task<> sort_without_random_access([[maybe_unused]] std::list<int>& linked,
                                  [[maybe_unused]] std::vector<int>& packed) {
#ifdef MISUSE
  // refused: no matching function
  return weft::parallel_sort(linked);
#else
  return weft::parallel_sort(packed);
#endif
}
