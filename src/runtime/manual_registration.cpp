#include "runtime/manual_registration.hpp"

#include <atomic>
#include <optional>

#include <weft/coro/detail/futex_mutex.hpp>

#include "runtime/keep_alive_guard.hpp"

namespace weft::detail {
namespace {

constinit futex_mutex manual_lock;
constinit intrusive_list<manual_registration> registrations;
// Saves the lock. Relaxed: a thread that knows of an executor has seen its constructor.
constinit std::atomic<int> manual_count{0};

/// Under the lock.
template <class Matches>
const manual_registration* first_registration(Matches matches) noexcept {
  const manual_registration* each = registrations.front();
  while (each != nullptr && !matches(*each)) each = registrations.next(*each);
  return each;
}

}  // namespace

manual_registration::manual_registration(scheduler_base& target) noexcept
    : manual_registration(target, nullptr, std::this_thread::get_id()) {}

manual_registration::manual_registration(scheduler_base& target, loop_runner& loop) noexcept
    : manual_registration(target, &loop, std::thread::id()) {}

manual_registration::manual_registration(scheduler_base& target, loop_runner* loop,
                                         std::thread::id runner) noexcept
    : list_hook{}, target_(target), loop_(loop), runner_(runner) {
  const lock_guard guard(manual_lock);
  registrations.push_back(*this);
  manual_count.fetch_add(1, std::memory_order_relaxed);
}

manual_registration::~manual_registration() {
  const lock_guard guard(manual_lock);
  registrations.remove(*this);
  manual_count.fetch_sub(1, std::memory_order_relaxed);
}

void manual_registration::set_thread(std::thread::id runner) noexcept {
  if (runner_ == runner) return;
  const lock_guard guard(manual_lock);
  runner_ = runner;
}

const manual_registration* manual_registration::find(const scheduler* target) noexcept {
  return first_registration([&](const auto& each) { return &each.target_ == target; });
}

bool manual_registration::exists() noexcept {
  return manual_count.load(std::memory_order_relaxed) != 0;
}

manual_registration::role manual_registration::role_for(const scheduler* target) noexcept {
  if (!exists()) return role::none;
  const lock_guard guard(manual_lock);
  const manual_registration* const found = find(target);
  if (found == nullptr || found->runner_ != std::this_thread::get_id()) return role::none;
  return found->loop_ != nullptr ? role::runs_loop : role::runs_test_executor;
}

bool manual_registration::lacks_other_thread(const scheduler* target) noexcept {
  if (!exists()) return false;
  const lock_guard guard(manual_lock);
  const manual_registration* const found = find(target);
  return found != nullptr &&
         (found->runner_ == std::this_thread::get_id() || found->runner_ == std::thread::id());
}

void manual_registration::run_own_loop_until(const std::function<bool()>& done,
                                             time_point limit) noexcept {
  std::optional<keep_alive_guard> alive;
  loop_runner* loop = nullptr;
  {
    const lock_guard guard(manual_lock);
    const manual_registration* const own = first_registration([](const auto& each) {
      return each.loop_ != nullptr && each.runner_ == std::this_thread::get_id();
    });
    if (own == nullptr) return;
    // In time: a thread that destroys the loop makes itself the runner before it waits for guards.
    alive.emplace(own->target_);
    loop = own->loop_;
  }
  loop->run_until(done, limit);
}

void manual_registration::wake_loops() noexcept {
  const lock_guard guard(manual_lock);
  for (const auto* each = registrations.front(); each != nullptr;
       each = registrations.next(*each)) {
    if (each->loop_ != nullptr) each->loop_->wake();
  }
}

}  // namespace weft::detail
