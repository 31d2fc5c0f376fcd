// Plays random rounds against weft until one breaks a rule, or for a given count or time.

#include <CLI/CLI.hpp>

#include <chrono>
#include <cstdint>
#include <iostream>
#include <random>
#include <thread>

#include <weft/io.hpp>
#include <weft/weft.hpp>

#include "faults/heap.hpp"
#include "stress/checks.hpp"
#include "stress/round.hpp"
#include "support/captured.hpp"
#include "support/process.hpp"

namespace weft::stress {
namespace {

struct settings {
  std::uint64_t seed = std::random_device()();
  double seconds = 10;
  std::uint64_t rounds = 0;
  int workers = 0;
  int round_timeout = 60;
};

/// The kernel lists a thread for a moment after it was joined. One that stays is a hang.
void await_thread_count(int most) {
  while (testing::thread_count() > most) std::this_thread::yield();
}

/// What the process holds between rounds.
class resource_counts {
 public:
  void check_unchanged() const {
    // Frames are heap blocks, and the threads that kept some for reuse are gone.
    check(testing::heap::live_blocks() == blocks_, "a round frees all its memory");
    check(testing::descriptor_count() == descriptors_, "a round closes all its descriptors");
    await_thread_count(threads_);
  }

 private:
  int threads_ = testing::thread_count();
  int descriptors_ = testing::descriptor_count();
  std::int64_t blocks_ = testing::heap::live_blocks();
};

/// Makes what the library keeps for the life of the process.
void warm_up() {
  const testing::captured_log log;
  sync_wait(yield());
  const int threads = testing::thread_count();
  static_cast<void>(test_executor().block_on(io::file::open("/dev/null")));
  static_cast<void>(work_stealing_pool({.threads = 3}));  // It loads the machine's topology.
  await_thread_count(threads);
}

void play(const settings& given) {
  using clock = std::chrono::steady_clock;
  std::cout << "weft_stress: starting with --seed " << given.seed << '\n' << std::flush;
  print_seed_on_crash();
  hang_detector detector{std::chrono::seconds(given.round_timeout)};
  warm_up();
  const resource_counts start;
  const auto end = clock::now() + std::chrono::duration<double>(given.seconds);
  std::uint64_t seed = given.seed;
  do {
    detector.begin_round(seed);
    // On a thread that ends, since the ring of a `sync_wait` and the kernel's helpers for files
    // stay as long as it does.
    std::thread(play_round, seed++, given.workers).join();
    start.check_unchanged();
  } while (given.rounds > 0 ? seed - given.seed < given.rounds : clock::now() < end);
  std::cout << "weft_stress: " << seed - given.seed << " rounds passed\n";
}

}  // namespace
}  // namespace weft::stress

int main(int argc,
         char** argv) {  // NOLINT(bugprone-exception-escape): it then aborts, as it should.
  weft::stress::settings given;
  CLI::App app("Runs random trees of tasks on weft, and checks its rules.");
  app.add_option("--seed", given.seed,
                 "The first round's seed; later rounds count up. It fixes what a round tries, "
                 "but not the timing");
  app.add_option("--seconds", given.seconds, "How long to start rounds; 0 plays one")
      ->capture_default_str()
      ->check(CLI::NonNegativeNumber);
  app.add_option("--rounds", given.rounds, "How many rounds to play, however long they take")
      ->excludes("--seconds")
      ->check(CLI::Range(1, 1'000'000'000));
  app.add_option("--workers", given.workers, "Workers in a work-stealing pool; 0 picks 1 to 4")
      ->capture_default_str()
      ->check(CLI::Range(0, 256));
  app.add_option("--round-timeout", given.round_timeout,
                 "Seconds after which a round counts as hung")
      ->capture_default_str()
      ->check(CLI::Range(1, 86'400));
  CLI11_PARSE(app, argc, argv);
  weft::stress::play(given);
}
