#pragma once

// Tasks that hold and wait for locks. Each sets `at` to the place where it waits last.

#include <string>

#include "diagnostics/common.hpp"

namespace diagnostics::locking {

/// A function of this namespace, as the dump writes it.
inline std::string named(const char* name) { return std::string("diagnostics::locking::") + name; }

template <class Lock>
task<> take(Lock& lock, std::string& at) {
  at = next_line();
  const auto guard = co_await lock.lock();
}

template <class Lock>
task<> hold_while(Lock& lock, task<> child, std::string& at) {
  const auto guard = co_await lock.lock();
  at = next_line();
  co_await child;
}

inline task<> share_while(weft::shared_mutex& lock, task<> child, std::string& at) {
  const auto guard = co_await lock.lock_shared();
  at = next_line();
  co_await child;
}

template <class Awaitable>
task<> await(Awaitable awaited) {
  static_cast<void>(co_await awaited);
}

/// Takes `held`, and once both sides hold theirs, `wanted`.
inline task<> cross(weft::mutex& held, weft::mutex& wanted, weft::latch& holding, std::string& at) {
  const auto one = co_await held.lock();
  holding.count_down();
  co_await holding.wait();
  at = next_line();
  const auto two = co_await wanted.lock();
}

class locks_fixture : public ::testing::Test {
 public:
  task<> forwards() { return cross(first, second, holding, at); }
  task<> backwards() { return cross(second, first, holding, other_at); }

  std::string dump() {
    test.run_until_idle();
    return dump_tasks(test);
  }

  weft::mutex first;
  weft::mutex second;
  weft::shared_mutex shared;
  weft::latch holding{2};
  weft::event signal;
  std::string at;
  std::string other_at;
  weft::test_executor test;
};

}  // namespace diagnostics::locking
