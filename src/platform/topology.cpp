#include "platform/topology.hpp"

#include <unistd.h>

#include <functional>
#include <memory>
#include <numeric>

#ifdef WEFT_HAS_HWLOC
#include <hwloc.h>
#endif

#include <weft/coro/detail/no_destructor.hpp>

namespace weft::detail {

#ifdef WEFT_HAS_HWLOC

namespace {

using hwloc_handle = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

constexpr std::array<hwloc_obj_type_t, topology::levels> level_types{
    HWLOC_OBJ_CORE,    HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE,  HWLOC_OBJ_L3CACHE,
    HWLOC_OBJ_L4CACHE, HWLOC_OBJ_L5CACHE, HWLOC_OBJ_NUMANODE, HWLOC_OBJ_PACKAGE};

/// Null on failure.
hwloc_handle load_hwloc(const char* description) noexcept {
  // By default hwloc moves the calling thread to each CPU in turn, and leaves out the CPUs that the
  // cgroup may be given later.
  constexpr unsigned long flags = HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING |
                                  HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED |
                                  HWLOC_TOPOLOGY_FLAG_NO_DISTANCES |
                                  HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS | HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS;
  hwloc_topology_t raw = nullptr;
  hwloc_handle machine(hwloc_topology_init(&raw) == 0 ? raw : nullptr, hwloc_topology_destroy);
  const bool loaded =
      machine && hwloc_topology_set_flags(raw, flags) == 0 &&
      (description == nullptr || hwloc_topology_set_synthetic(raw, description) == 0) &&
      hwloc_topology_load(raw) == 0;
  if (!loaded) machine.reset();
  return machine;
}

/// The lowest CPU that shares its object of `type` with `cpu`, which is itself if it has none.
int first_to_share(const hwloc_obj& cpu, hwloc_obj_type_t type) noexcept {
  for (const hwloc_obj* above = &cpu; above != nullptr; above = above->parent) {
    // A NUMA node is no ancestor of its CPUs, but hangs from one.
    if (type == HWLOC_OBJ_NUMANODE ? above->memory_arity > 0 : above->type == type) {
      return hwloc_bitmap_first(above->cpuset);
    }
  }
  return static_cast<int>(cpu.os_index);
}

}  // namespace

topology::topology(const char* description) {
  const hwloc_handle machine = load_hwloc(description);
  if (!machine) return;
  const int last = hwloc_bitmap_last(hwloc_topology_get_topology_cpuset(machine.get()));
  // A CPU that is offline shares nothing.
  for (int cpu = 0; cpu <= last; ++cpu) places_.emplace_back().fill(cpu);
  for (const hwloc_obj* cpu = hwloc_get_obj_by_type(machine.get(), HWLOC_OBJ_PU, 0); cpu != nullptr;
       cpu = cpu->next_cousin) {
    for (std::size_t level = 0; level < level_types.size(); ++level) {
      places_[cpu->os_index][level] = first_to_share(*cpu, level_types[level]);
    }
  }
}

#else

topology::topology(const char*) {}

#endif

const topology& topology::of_this_machine() {
  // In a sandbox that hides these files, hwloc would complain on stderr.
  constexpr const char* in_sysfs = "/sys/devices/system/cpu/cpu0/topology/core_siblings";
  static const no_destructor<topology> machine(::access(in_sysfs, R_OK) == 0 ? topology(nullptr)
                                                                             : topology());
  return machine.value;
}

topology topology::synthetic(const char* description) { return topology(description); }

int topology::distance(int from, int to) const noexcept {
  if (!knows(from) || !knows(to)) return levels;
  const place& here = places_[static_cast<std::size_t>(from)];
  const place& there = places_[static_cast<std::size_t>(to)];
  return std::inner_product(here.begin(), here.end(), there.begin(), 0, std::plus(),
                            std::not_equal_to());
}

}  // namespace weft::detail
