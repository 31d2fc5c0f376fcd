#include "boost_sort_peer.hpp"

#include <boost/sort/block_indirect_sort/block_indirect_sort.hpp>

#include "harness.hpp"

namespace bench::with_boost {

void sort(std::span<std::uint64_t> keys) {
  boost::sort::block_indirect_sort(keys.data(), keys.data() + keys.size(),
                                   static_cast<std::uint32_t>(workers));
}

}  // namespace bench::with_boost
