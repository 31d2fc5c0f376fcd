#pragma once

namespace weft {

/// The CPUs that this process may use: its affinity mask, capped by its cgroup's quota (v1 or v2,
/// rounded up). At least 1. Cgroup files that cannot be read or understood set no cap.
[[nodiscard]] int available_cpus();

/// A pool size for work that computes: one thread a CPU.
[[nodiscard]] int threads_for_cpu_work();

/// A pool size for work that blocks: two threads a CPU.
[[nodiscard]] int threads_for_blocking_work();

}  // namespace weft
