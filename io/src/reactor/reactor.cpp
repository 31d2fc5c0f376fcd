#include "reactor/reactor.hpp"

#include <sys/eventfd.h>

#include <algorithm>
#include <new>

#include <weft/coro/detail/checks.hpp>

#include "reactor/helper_pools.hpp"
#include "standard_streams.hpp"

namespace weft::detail {

using stage = io_operation::stage;

class reactor::owner_lock {
 public:
  explicit owner_lock(reactor& owned) noexcept
      : lock_(owned.exclusive_ ? nullptr : &owned.owner_lock_) {
    if (lock_ != nullptr) lock_->lock();
  }
  owner_lock(const owner_lock&) = delete;
  owner_lock& operator=(const owner_lock&) = delete;
  ~owner_lock() {
    if (lock_ != nullptr) lock_->unlock();
  }

 private:
  futex_mutex* lock_;
};

reactor::reactor(poller_host& host, bool has_ring)
    : wake_fd_(check_result(
          above_standard_streams(result_of(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))), "eventfd")),
      host_(host),
      exclusive_(is_exclusive(host.threads())),
      has_ring_(has_ring) {}

reactor::~reactor() {
  // No sanitizer would see the kernel write into a buffer that is gone.
  if (in_flight() != 0) die("an executor was destroyed with I/O in flight");
}

void reactor::start(io_operation& fresh) noexcept {
  const opcode code = fresh.request.code;
  in_flight_.fetch_add(1, std::memory_order_relaxed);
  if (is_file_work(code) && (!has_ring_ || needs_own_thread(fresh.request))) {
    offload(fresh);
    return;
  }
  if (!host_.is_current_thread()) {
    post(fresh);
    return;
  }
  const owner_lock lock(*this);
  begin(fresh);
  if (code == opcode::write_file) run(no_wait);  // Output does not wait for the next poll.
}

void reactor::offload(io_operation& work) noexcept {
  work.at = stage::out_of_reach;
  int shortage = 0;
  try {
    helpers().files.execute(
        [this, &work] { deliver(work, work.is_stopping() ? -ECANCELED : perform(work.request)); });
    return;
  } catch (const std::bad_alloc&) {
    shortage = -ENOMEM;
  } catch (...) {
    shortage = no_thread;
  }
  // Better to block than to leak.
  deliver(work, work.request.code == opcode::close ? perform(work.request) : shortage);
}

helper_pools& reactor::helpers() {
  const lock_guard lock(helpers_lock_);
  if (helpers_ == nullptr) helpers_ = helper_pools::share();
  return *helpers_;
}

void reactor::begin(io_operation& fresh) noexcept {
  const opcode code = fresh.request.code;
  if (needs_readiness(code) || (fresh.selection() != nullptr && !is_file_work(code))) {
    watch(fresh);
  } else {
    submit(fresh);
  }
}

void reactor::watch(io_operation& waiting) noexcept {
  waiting.at = stage::watched;
  operation_list ended;
  watched_.add(waiting, ended);
  end_each(ended);
}

bool reactor::serve_watched(timeout limit) noexcept {
  operation_list ended;
  if (watched_.collect(limit, ended)) was_woken_ = true;
  const bool has_ended_any = !ended.empty();
  end_each(ended);
  return has_ended_any;
}

void reactor::end_each(operation_list& ended) noexcept {
  while (io_operation* const over = ended.pop_front()) end(*over, over->result);
}

void reactor::cancel(io_operation& stopping) noexcept {
  if (stopping.at == stage::watched) {
    watched_.remove(stopping);
  } else if (stopping.at != stage::fresh) {
    cancel_submitted(stopping);
    return;
  }
  end(stopping, -ECANCELED);
}

void reactor::end(io_operation& over, int result) noexcept {
  over.at = stage::out_of_reach;
  deliver(over, result);
}

void reactor::deliver(io_operation& over, int result) noexcept {
  over.result = result;
  in_flight_.fetch_sub(1, std::memory_order_relaxed);
  over.complete();
}

void reactor::abort(io_operation& stopping) noexcept {
  // Where possible it ends here and now, so that its task need not wait for a busy owner.
  if (!exclusive_ && owner_lock_.try_lock()) {
    const bool is_watched = stopping.at == stage::watched;
    if (is_watched) cancel(stopping);
    owner_lock_.unlock();
    if (is_watched) return;
  }
  post(stopping);
}

void reactor::post(io_operation& changed) noexcept {
  {
    const lock_guard lock(inbox_lock_);
    if (!std::exchange(changed.is_posted, true)) inbox_.push_back(changed);
    has_posted_.store(true, std::memory_order_relaxed);
  }
  host_.unpark();
}

void reactor::withdraw(io_operation& ended) noexcept {
  const lock_guard lock(inbox_lock_);
  if (ended.is_posted) inbox_.remove(ended);
}

io_operation* reactor::next_posted() noexcept {
  const lock_guard lock(inbox_lock_);
  while (io_operation* const posted = inbox_.pop_front()) {
    posted->is_posted = false;
    // Only the holder of the owner lock can end any other, so it outlives this lock.
    if (posted->at != stage::out_of_reach) return posted;
  }
  has_posted_.store(false, std::memory_order_relaxed);
  return nullptr;
}

/// True if it may have ended an operation.
bool reactor::read_inbox() noexcept {
  if (!has_posted_.load(std::memory_order_relaxed)) return false;
  while (io_operation* const posted = next_posted()) {
    if (posted->is_stopping()) {
      cancel(*posted);
    } else {
      begin(*posted);
    }
  }
  return true;
}

void reactor::run_and_follow_up(timeout limit) noexcept {
  run(limit);
  // An arm that has just won has posted the cancellations of its rivals, and waits for them.
  if (read_inbox()) run(no_wait);
}

void reactor::poll() noexcept {
  const owner_lock lock(*this);
  read_inbox();
  run_and_follow_up(no_wait);
}

void reactor::wait(time_point deadline) noexcept {
  const owner_lock lock(*this);
  if (read_inbox() || was_woken_) {
    run_and_follow_up(no_wait);
  } else if (deadline == time_point::max()) {
    run_and_follow_up(std::nullopt);
  } else {
    const time_point now = std::chrono::steady_clock::now();
    run_and_follow_up(std::max(deadline, now) - now);
  }
  if (std::exchange(was_woken_, false)) {  // Only here, or the owner could miss a wake-up.
    eventfd_t count = 0;
    ::eventfd_read(wake_fd_.get(), &count);
  }
}

void reactor::wake() noexcept { ::eventfd_write(wake_fd_.get(), 1); }

void reactor::poll_for_owner() noexcept {
  if (exclusive_ || !owner_lock_.try_lock()) return;
  read_inbox();
  run_and_follow_up(no_wait);
  owner_lock_.unlock();
}

std::int64_t reactor::in_flight() const noexcept {
  return in_flight_.load(std::memory_order_relaxed);
}

}  // namespace weft::detail
