#include <weft/cpus.hpp>

#include "platform/cgroup.hpp"
#include "platform/cpu_set.hpp"

namespace weft {

int available_cpus() {
  return detail::cpus_within_quota(detail::cpu_set::of_this_thread().count(), "/");
}

int threads_for_cpu_work() { return available_cpus(); }

int threads_for_blocking_work() { return 2 * available_cpus(); }

}  // namespace weft
