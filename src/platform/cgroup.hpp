#pragma once

#include <filesystem>

namespace weft::detail {

/// `available_cpus()` for a process whose affinity mask has `affinity` CPUs, reading `proc/self/`
/// and the cgroup mounts below `root`.
int cpus_within_quota(int affinity, const std::filesystem::path& root);

}  // namespace weft::detail
