#pragma once

// A program that gets stuck in many ways at once. The tests find a line by its "@" comment.

#include <latch>
#include <utility>

#include <weft/work_stealing_pool.hpp>

namespace hung {

struct values;

// For the tests to print.
extern values* all;
extern weft::work_stealing_pool* stealing;
extern unsigned char* garbage;

/// Nothing is ever destroyed, since the program is killed.
template <class T, class... Args>
T& keep(Args&&... args) {
  return *new T(std::forward<Args>(args)...);
}

/// Counts `arrived` down, and holds the thread for ever. As with `abort`, the compiler knows that
/// and keeps nothing for its caller.
[[noreturn]] void hang(std::latch& arrived);

// Each returns once nothing that it has begun can change any more.
void start_waiting_tasks();
void start_running_tasks(int queued_jobs);
void make_values();

}  // namespace hung
