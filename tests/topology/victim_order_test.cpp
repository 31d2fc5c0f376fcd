#include "work_stealing/victim_order.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sched.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <stop_token>
#include <thread>
#include <vector>

#include <weft/work_stealing_pool.hpp>

#include "platform/topology.hpp"

namespace weft::detail {
namespace {

using ::testing::ElementsAre;

std::vector<int> sorted(const victim_order& order, int thief, std::vector<int> victims) {
  std::vector<int> scratch(victims.size());
  order.sort(thief, victims, scratch);
  return victims;
}

/// With worker n on CPU n, whom `thief` tries in turn. They start out from the highest to the
/// lowest.
std::vector<int> victims_on(const char* description, int thief) {
  const topology machine = topology::synthetic(description);
  int cpus = 0;
  while (machine.knows(cpus)) ++cpus;
  victim_order order(std::max(cpus, thief + 1), machine);
  std::vector<int> victims;
  for (int cpu = cpus - 1; cpu >= 0; --cpu) {
    order.set_cpu(cpu, cpu);
    if (cpu != thief) victims.push_back(cpu);
  }
  return sorted(order, thief, victims);
}

TEST(VictimOrder, TheOtherThreadOfTheCoreIsFirst) {
  EXPECT_THAT(victims_on("core:3 pu:2", 2), ElementsAre(3, 5, 4, 1, 0));
}

TEST(VictimOrder, ALowerCacheComesBeforeAHigherOne) {
  EXPECT_THAT(victims_on("pack:1 l3:2 l2:2 core:2 pu:1", 0), ElementsAre(1, 3, 2, 7, 6, 5, 4));
  EXPECT_THAT(victims_on("pack:1 l3:2 l2:2 core:2 pu:1", 5), ElementsAre(4, 7, 6, 3, 2, 1, 0));
}

TEST(VictimOrder, ANodeOfSeveralCachesComesAfterTheCache) {
  EXPECT_THAT(victims_on("pack:1 group:2 [numa] l3:2 core:2 pu:1", 0),
              ElementsAre(1, 3, 2, 7, 6, 5, 4));
}

TEST(VictimOrder, ACacheOfSeveralNodesComesAfterTheNode) {
  EXPECT_THAT(victims_on("pack:1 l3:2 group:2 [numa] core:2 pu:1", 0),
              ElementsAre(1, 3, 2, 7, 6, 5, 4));
}

TEST(VictimOrder, MemoryThatAllShareDoesNotHideTheNodes) {
  EXPECT_THAT(victims_on("[numa] pack:1 group:2 [numa] core:2 pu:1", 0), ElementsAre(1, 3, 2));
}

TEST(VictimOrder, TheOtherPackageIsLast) {
  EXPECT_THAT(victims_on("pack:2 group:2 [numa] core:2 pu:1", 1), ElementsAre(0, 3, 2, 7, 6, 5, 4));
}

TEST(VictimOrder, CpusGoByTheKernelsNumbers) {
  // The packages alternate, and the second threads of all cores follow the first ones.
  EXPECT_THAT(victims_on("pack:2 core:2 pu:2(indexes=0,4,2,6,1,5,3,7)", 0),
              ElementsAre(4, 6, 2, 7, 5, 3, 1));
}

TEST(VictimOrder, ACpuThatIsOfflineIsFarthest) {
  EXPECT_THAT(victims_on("pack:1 core:2 pu:2(indexes=0,1,2,4)", 0), ElementsAre(1, 4, 2, 3));
}

TEST(VictimOrder, FollowsAWorkerThatMoves) {
  victim_order order(3, topology::synthetic("pack:2 core:2 pu:1"));
  order.set_cpu(0, 0);
  order.set_cpu(1, 2);
  order.set_cpu(2, 1);
  EXPECT_THAT(sorted(order, 0, {1, 2}), ElementsAre(2, 1));
  order.set_cpu(0, 3);
  EXPECT_THAT(sorted(order, 0, {2, 1}), ElementsAre(1, 2));
  order.set_cpu(2, 3);
  EXPECT_THAT(sorted(order, 0, {1, 2}), ElementsAre(2, 1));
}

TEST(VictimOrder, WorkersOnUnknownCpusAreLastAndSortNothing) {
  victim_order order(6, topology::synthetic("pack:1 core:2 pu:1"));
  order.set_cpu(0, 0);
  order.set_cpu(1, -1);
  order.set_cpu(2, 2);
  order.set_cpu(3, INT_MAX);
  order.set_cpu(5, 1);
  EXPECT_THAT(sorted(order, 0, {1, 2, 3, 4, 5}), ElementsAre(5, 1, 2, 3, 4));
  for (const int thief : {1, 2, 3, 4}) EXPECT_THAT(sorted(order, thief, {5, 0}), ElementsAre(5, 0));
  EXPECT_THAT(sorted(order, 0, {}), ElementsAre());
}

TEST(VictimOrder, AMalformedDescriptionKeepsTheOrder) {
  victim_order order(3, topology::synthetic("no such machine"));
  for (const int worker : {0, 1, 2}) order.set_cpu(worker, worker / 2);
  EXPECT_THAT(sorted(order, 0, {2, 1}), ElementsAre(2, 1));
}

TEST(VictimOrder, LosesNoVictimWhileWorkersMove) {
  constexpr int workers = 32;
  victim_order order(workers + 1, topology::synthetic("pack:2 l3:2 core:2 pu:2"));
  order.set_cpu(workers, 0);
  const std::jthread mover([&order](const std::stop_token& stop) {
    for (int cpu = 0; !stop.stop_requested(); cpu = (cpu + 1) % 17) {
      for (int worker = 0; worker < workers; ++worker) order.set_cpu(worker, cpu);
    }
  });
  std::vector<int> all(workers);
  std::iota(all.begin(), all.end(), 0);
  for (int round = 0; round < 5000; ++round) {
    ASSERT_TRUE(std::ranges::is_permutation(sorted(order, workers, all), all));
  }
}

bool sysfs_has_cpus() { return std::filesystem::exists("/sys/devices/system/cpu/cpu0/topology"); }

TEST(Topology, KnowsTheCpuOfThisThread) {
  if (!sysfs_has_cpus()) GTEST_SKIP() << "/sys does not describe the CPUs here";
  const int cpu = ::sched_getcpu();
  EXPECT_EQ(topology::of_this_machine().distance(cpu, cpu), 0);
}

/// hwloc takes this variable for the machine. So the one that stays shows when it was loaded.
// NOLINTBEGIN(concurrency-mt-unsafe): the process has one thread.
[[noreturn]] void load_under_three_descriptions() {
  ::setenv("HWLOC_SYNTHETIC", "core:1 pu:1", 1);
  static_cast<void>(work_stealing_pool({.threads = 2}));
  ::setenv("HWLOC_SYNTHETIC", "core:2 pu:1", 1);
  static_cast<void>(work_stealing_pool({.threads = 3}));
  ::setenv("HWLOC_SYNTHETIC", "core:3 pu:1", 1);
  const topology& machine = topology::of_this_machine();
  std::_Exit(machine.knows(1) && !machine.knows(2) ? 0 : 1);
}
// NOLINTEND(concurrency-mt-unsafe)

TEST(Topology, IsLoadedOnceByTheFirstPoolOfThree) {
  if (!sysfs_has_cpus()) GTEST_SKIP() << "/sys does not describe the CPUs here";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(load_under_three_descriptions(), ::testing::ExitedWithCode(0), "^$");
}

}  // namespace
}  // namespace weft::detail
