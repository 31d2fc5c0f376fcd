#include <cstdint>
#include <memory>
#include <stdexcept>
#include <utility>

#include <weft/coro/detail/checks.hpp>
#include <weft/coro/detail/generator_core.hpp>
#include <weft/coro/yield.hpp>

namespace weft::detail {
namespace {

struct frame_extent {
  const void* begin = nullptr;
  std::size_t size = 0;

  [[nodiscard]] bool contains(const void* object) const noexcept {
    return reinterpret_cast<std::uintptr_t>(object) - reinterpret_cast<std::uintptr_t>(begin) <
           size;
  }
};

constinit thread_local frame_extent newest_body;

}  // namespace

void* generator_body::note_extent(void* memory, std::size_t size) noexcept {
  newest_body = {.begin = memory, .size = size};
  return memory;
}

// A parameter may have made another generator as it moved into the frame.
generator_body::generator_body() noexcept
    : size_(newest_body.contains(this) ? newest_body.size : 0) {}

generator_body::~generator_body() {
  // Its parameters outlive it.
  while (generator_core* const listed = inner_.pop_front()) listed->outer_ = nullptr;
}

void generator_body::note_inner(generator_core& inner) noexcept {
  if (!frame_extent{handle().address(), size_}.contains(&inner) || inner.outer_ != nullptr) return;
  const brief_lock_guard lock(lock_);
  inner.outer_ = this;
  inner_.push_front(inner);
}

generator_body* generator_body::take_inner_body() noexcept {
  while (generator_core* const listed = inner_.pop_front()) {
    listed->outer_ = nullptr;
    listed->require_idle();
    if (listed->state_.body != nullptr) return std::exchange(listed->state_, {}).body;
  }
  return nullptr;
}

void generator_body::free() noexcept {
  constexpr int most_nested_bodies = 64;
  static constinit thread_local int nested_bodies = 0;
  if (nested_bodies < most_nested_bodies) {
    ++nested_bodies;
    handle().destroy();
    --nested_bodies;
    return;
  }
  // The path down is a stack, linked through `next`, which a body between steps does not use.
  next = nullptr;
  for (generator_body* body = this; body != nullptr;) {
    if (generator_body* const inner = body->take_inner_body()) {
      inner->next = std::exchange(body, inner);
    } else {
      std::exchange(body, static_cast<generator_body*>(body->next))->discard();
    }
  }
}

struct generator_core::scoped_step : kept_child {
  scoped_step() noexcept : kept_child("generator") {}
  generator_core away;
};

/// The generator's share of a step. Dropping it cancels the step, which then frees the body.
struct generator_core::step_handle {
  std::shared_ptr<scoped_step> shared = std::make_shared<scoped_step>();
  stop_on_exit stop;
};

generator_core::generator_core() noexcept : list_hook{} {}

generator_core::generator_core(generator_body& body) noexcept
    : list_hook{}, state_{.reached = stage::open, .body = &body} {}

generator_core::generator_core(generator_core&& other) noexcept : list_hook{} {
  other.require_idle();
  state_ = std::exchange(other.state_, {});
  step_ = std::move(other.step_);
  owned_ = std::move(other.owned_);
}

generator_core& generator_core::operator=(generator_core&& other) noexcept {
  require_idle();
  generator_core taken(std::move(other));
  std::swap(state_, taken.state_);
  std::swap(step_, taken.step_);
  std::swap(owned_, taken.owned_);
  return *this;
}

generator_core::~generator_core() {
  require_idle();
  if (outer_ != nullptr) {
    const brief_lock_guard lock(outer_->lock_);
    outer_->inner_.remove(*this);
  }
  if (state_.body != nullptr) state_.body->free();
}

void generator_core::require_idle() const noexcept {
  if (in_use_.load(std::memory_order_relaxed)) {  // Relaxed: it only catches misuse.
    die("a generator was moved or destroyed while a task awaited its next(). Let it outlive that "
        "task.");
  }
}

kept_child& generator_core::step_in(scope& children) {
  if (step_ != nullptr) return *step_->shared;
  auto step = std::make_unique<step_handle>();
  generator_core& away = step->shared->away;
  task<> work = as_task(operation<step_join, generator_core*>(&away));
  away.state_ = std::exchange(state_, {.reached = stage::open});
  try {
    kept_child::start(step->shared, children, std::move(work), step->stop.token());
  } catch (...) {
    state_ = std::exchange(away.state_, {});
    throw;
  }
  step_ = std::move(step);
  return *step_->shared;
}

status generator_core::end_scoped_step() noexcept {
  const auto step = std::move(step_);
  state_ = std::exchange(step->shared->away.state_, {});
  return step->shared->take_status();
}

generator_use::generator_use(generator_core& core) : core_(&core) {
  // Acquire pairs with release().
  if (core.in_use_.exchange(true, std::memory_order_acquire)) {
    throw std::logic_error(
        "weft: this generator's next() is awaited already. It serves one task at a time; to share "
        "its values, use for_each or send them into a channel.");
  }
  if (!core.valid()) {
    release();
    throw std::logic_error(
        "weft: this generator is empty: it was moved from, or never given a body.");
  }
}

frame* step_join::next_child() {
  generator_core::state& state = core().state_;
  if (core().step_ != nullptr) {
    task<> waiting = as_task(operation<step_wait, generator_core*>(&core()));
    return &task_access::release(waiting, nullptr);
  }
  if (state.reached == generator_core::stage::cancelled) {
    throw std::logic_error(
        "weft: this generator was cancelled part of the way, and cannot go on. To wait for a "
        "value without cancelling the body, use next(scope).");
  }
  runs_body_ = state.body != nullptr && state.value == nullptr;
  if (!runs_body_) return nullptr;
  state.body->result = static_cast<void*>(&state.value);
  return state.body;
}

bool step_join::start(frame& caller, std::source_location where) {
  was_stopped_ = stop_requested();
  frame* const child = was_stopped_ ? nullptr : next_child();
  if (!should_yield()) return child != nullptr && !call(*child) && suspend(caller, 1, where);
  if (child == nullptr) {
    yield_task(caller, where);
    return true;
  }
  child->parent = this;
  yield_task(*child, where);
  return suspend(caller, 1, where);
}

status step_join::settle() noexcept {
  status ended = was_stopped_ ? status::cancelled() : take_status();
  if (runs_body_ && value() == nullptr) {  // It did not yield, so it has freed itself.
    using stage = generator_core::stage;
    core().state_ = {.reached = ended.is_cancelled() ? stage::cancelled : stage::ended};
  }
  return ended;
}

step_wait::step_wait(generator_core* core) noexcept
    : end_wait(core->step_->shared.get()), core_(*core) {}

status step_wait::settle() noexcept {
  status waited = queued_wait::settle();  // NOLINT(bugprone-parent-virtual-call)
  return waited.ok() ? core_.end_scoped_step() : std::move(waited);
}

}  // namespace weft::detail
