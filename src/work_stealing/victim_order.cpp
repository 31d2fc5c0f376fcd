#include "work_stealing/victim_order.hpp"

#include <array>
#include <cstddef>
#include <numeric>

namespace weft::detail {

// NOLINTNEXTLINE(modernize-pass-by-value): the machine's own is shared, and is always copied.
victim_order::victim_order(int workers, const topology& machine)
    : machine_(machine), cpus_(static_cast<std::size_t>(workers)) {
  for (std::atomic<int>& cpu : cpus_) cpu.store(-1, std::memory_order_relaxed);
}

int victim_order::cpu_of(int worker) const noexcept {
  return cpus_[static_cast<std::size_t>(worker)].load(std::memory_order_relaxed);
}

void victim_order::set_cpu(int worker, int cpu) noexcept {
  // All thieves read this line, and a store would take it from them.
  if (cpu_of(worker) == cpu) return;
  cpus_[static_cast<std::size_t>(worker)].store(cpu, std::memory_order_relaxed);
}

void victim_order::sort(int thief, std::span<int> victims, std::span<int> scratch) const noexcept {
  const int here = cpu_of(thief);
  if (!machine_.knows(here)) return;

  // A counting sort. A victim may move between the passes, so its distance is kept beside it.
  constexpr int distances = topology::levels + 1;
  std::array<std::size_t, distances> counts{};
  for (std::size_t i = 0; i < victims.size(); ++i) {
    const int distance = machine_.distance(here, cpu_of(victims[i]));
    scratch[i] = (victims[i] * distances) + distance;
    ++counts[static_cast<std::size_t>(distance)];
  }
  std::array<std::size_t, distances> next{};
  std::exclusive_scan(counts.begin(), counts.end(), next.begin(), std::size_t{0});
  for (const int both : scratch.first(victims.size())) {
    victims[next[static_cast<std::size_t>(both % distances)]++] = both / distances;
  }
}

}  // namespace weft::detail
