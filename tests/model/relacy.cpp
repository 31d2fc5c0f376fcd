#include "model/relacy.hpp"

#include <iostream>
#include <new>

// Last, and followed by the end of the macros that are in the way.
#include <relacy/relacy.hpp>
#undef new
#undef delete
#undef memory_order_relaxed
#undef memory_order_consume
#undef memory_order_acquire
#undef memory_order_release
#undef memory_order_acq_rel
#undef memory_order_seq_cst

namespace weft::model {
namespace {

// Relacy defines these inline. Taking their addresses makes them the whole program's.
[[gnu::used]] void* (*const allocate)(std::size_t) = &::operator new;
[[gnu::used]] void* (*const allocate_array)(std::size_t) = &::operator new[];
[[gnu::used]] void (*const release)(void*) noexcept = &::operator delete;
[[gnu::used]] void (*const release_array)(void*) noexcept = &::operator delete[];

constexpr int thread_count = 3;

const search* current_search = nullptr;

struct suite : rl::test_suite<suite, thread_count> {
  void thread(unsigned index) const { subject->run_thread(static_cast<int>(index)); }
  void after() const { subject->check_outcome(); }

  std::unique_ptr<scenario> subject = current_search->make();
};

rl::debug_info at(site where) { return {where.function_name(), where.file_name(), where.line()}; }

rl::memory_order as_relacy(std::memory_order order) {
  switch (order) {
    case std::memory_order_relaxed:
      return rl::mo_relaxed;
    case std::memory_order_consume:
    case std::memory_order_acquire:
      return rl::mo_acquire;
    case std::memory_order_release:
      return rl::mo_release;
    case std::memory_order_acq_rel:
      return rl::mo_acq_rel;
    case std::memory_order_seq_cst:
      break;
  }
  return rl::mo_seq_cst;
}

}  // namespace

bool holds(const search& executions, on_failure report) {
  std::ostream nowhere(nullptr);
  rl::test_params params;
  params.progress_stream = &nowhere;
  params.output_stream = report == on_failure::print_history ? &std::cout : &nowhere;
  params.iteration_count = static_cast<rl::iteration_t>(executions.random_executions);
  params.search_type =
      executions.random_executions == search::exhaustive ? rl::sched_full : rl::sched_random;
  current_search = &executions;
  return rl::simulate<suite>(params);
}

void require(bool condition, const char* promise, site where) {
  if (!condition) rl::ctx().fail_test(promise, rl::test_result_user_assert_failed, at(where));
}

int choose(int limit) { return static_cast<int>(rl::rand(static_cast<unsigned>(limit))); }

void fall_behind(int steps) {
  for (int i = 0; i < steps; ++i) rl::ctx().sched();
}

void system_wide_fence(site where) {
  rl::ctx().sched();
  rl::systemwide_fence(at(where));
}

struct cell::inside : rl::atomic<std::int64_t> {
  using atomic::atomic;
};

cell::cell(std::int64_t value) : inside_(std::make_unique<inside>(value)) {}
cell::~cell() = default;

std::int64_t cell::load(std::memory_order order, site where) const {
  return inside_->load(as_relacy(order), at(where));
}

void cell::store(std::int64_t value, std::memory_order order, site where) {
  inside_->store(value, as_relacy(order), at(where));
}

std::int64_t cell::modify(update how, std::int64_t operand, std::memory_order order, site where) {
  if (how == update::add) return inside_->fetch_add(operand, as_relacy(order), at(where));
  if (how == update::bit_or) return inside_->fetch_or(operand, as_relacy(order), at(where));
  return inside_->exchange(operand, as_relacy(order), at(where));
}

bool cell::compare_exchange(std::int64_t& expected, std::int64_t desired, std::memory_order success,
                            std::memory_order failure, site where) {
  return inside_->compare_exchange_strong(expected, desired, as_relacy(success), at(where),
                                          as_relacy(failure), at(where));
}

void cell::futex_wait(std::int64_t expected, site where) const {
  rl::ctx().sched();
  // The kernel compares the newest value, in one step with going to sleep.
  if (inside_->debug_value() == expected) inside_->wait(rl::ctx(), false, false, at(where));
}

void cell::futex_wake_all(site where) const {
  rl::ctx().sched();
  inside_->wake(rl::ctx(), thread_count, at(where));
}

struct plain::inside {
  rl::var<int> value{0};
};

plain::plain() : inside_(std::make_unique<inside>()) {}
plain::~plain() = default;
int plain::read(site where) const { return inside_->value(at(where)).load(); }
void plain::write(int value, site where) { inside_->value(at(where)).store(value); }

struct mutex::inside : rl::mutex {};

mutex::mutex() : inside_(std::make_unique<inside>()) {}
mutex::~mutex() = default;
void mutex::lock(site where) { inside_->lock(at(where)); }
void mutex::unlock(site where) { inside_->unlock(at(where)); }

}  // namespace weft::model
