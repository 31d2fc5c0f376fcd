#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <source_location>

// All that the checks need of Relacy. Only relacy.cpp includes it, because it turns `new`, `delete`
// and the memory orders into macros.

namespace weft::model {

using site = std::source_location;

/// Three threads and what they share. It is made anew for each execution.
class scenario {
 public:
  scenario() = default;
  scenario(const scenario&) = delete;
  scenario& operator=(const scenario&) = delete;
  virtual ~scenario() = default;

  virtual void run_thread(int index) = 0;
  /// Runs after all threads have ended.
  virtual void check_outcome() {}
};

/// Which executions of a scenario to try.
struct search {
  static constexpr int exhaustive = 0;

  std::unique_ptr<scenario> (*make)();
  /// They are the same in every run.
  int random_executions;
};

template <class Scenario>
constexpr search search_of(int random_executions) {
  return {[]() -> std::unique_ptr<scenario> { return std::make_unique<Scenario>(); },
          random_executions};
}

enum class on_failure : std::uint8_t { print_history, stay_quiet };

/// False if an execution has a failed `require`, a data race, a deadlock, a livelock or a leak.
bool holds(const search& executions, on_failure report = on_failure::print_history);

// The rest is for use inside a scenario.

void require(bool condition, const char* promise, site where = site::current());

/// A number below `limit`. The search tries the choices as it does the schedules.
int choose(int limit);

/// Lets the other threads run ahead, which a random schedule seldom does by itself.
void fall_behind(int steps);

void system_wide_fence(site where);

/// An atomic integer, whose loads may be as stale as its memory orders allow.
class cell {
 public:
  enum class update : std::uint8_t { exchange, add, bit_or };

  explicit cell(std::int64_t value);
  ~cell();

  [[nodiscard]] std::int64_t load(std::memory_order order, site where) const;
  void store(std::int64_t value, std::memory_order order, site where);
  std::int64_t modify(update how, std::int64_t operand, std::memory_order order, site where);
  bool compare_exchange(std::int64_t& expected, std::int64_t desired, std::memory_order success,
                        std::memory_order failure, site where);

  /// As the system calls do.
  void futex_wait(std::int64_t expected, site where = site::current()) const;
  void futex_wake_all(site where = site::current()) const;

 private:
  struct inside;
  std::unique_ptr<inside> inside_;
};

/// An ordinary variable. Accesses that nothing orders are a data race.
class plain {
 public:
  plain();
  ~plain();

  [[nodiscard]] int read(site where = site::current()) const;
  void write(int value, site where = site::current());

 private:
  struct inside;
  std::unique_ptr<inside> inside_;
};

class mutex {
 public:
  mutex();
  ~mutex();

  void lock(site where = site::current());
  void unlock(site where = site::current());

 private:
  struct inside;
  std::unique_ptr<inside> inside_;
};

}  // namespace weft::model
