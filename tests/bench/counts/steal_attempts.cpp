// Counts the calls of `worker::steal_from`, whose file is compiled with -finstrument-functions.

#include <bit>
#include <cstddef>

#include "counter.hpp"
#include "work_stealing/worker.hpp"

namespace counts {

/// A pointer to a member function, as the Itanium ABI lays it out.
struct member_function {
  const void* code;
  std::ptrdiff_t adjustment;
};

// NOLINTNEXTLINE(misc-use-internal-linkage): the friend below defines it.
member_function steal_function() noexcept;

template <auto Member>
struct define_steal_function {
  friend member_function steal_function() noexcept {
    return std::bit_cast<member_function>(Member);
  }
};

// An explicit instantiation may name a private member.
template struct define_steal_function<&weft::detail::worker::steal_from>;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" void __cyg_profile_func_enter(void* function, void* /*caller*/) {
  if (function == steal_function().code) record(steal_attempt);
}

extern "C" void __cyg_profile_func_exit(void* /*function*/, void* /*caller*/) {}
// NOLINTEND(readability-identifier-naming)

}  // namespace counts
