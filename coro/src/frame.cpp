#include <stdexcept>
#include <string>
#include <utility>

#include <weft/coro/detail/checks.hpp>
#include <weft/coro/detail/frame.hpp>
#include <weft/coro/detail/task_promise.hpp>
#include <weft/coro/detail/tracer.hpp>
#include <weft/coro/detail/trampoline.hpp>
#include <weft/coro/detail/try_await.hpp>
#include <weft/coro/yield.hpp>

namespace weft::detail {

constinit thread_local thread_state this_thread;
constinit std::atomic<tracer*> installed_tracer{nullptr};

void die_without_executor() noexcept {
  die("a task is running outside the executors of the copy of weft that it was built with. " +
      std::string(one_copy_advice));
}

void drop_failure(status failure) noexcept {
  if (must_be_seen(failure.error())) this_thread.home->report(failure.take_error());
}

void frame::set_must_start() noexcept { run = &run_frame; }

void frame::discard() noexcept {
  static constinit thread_local trampoline discards;
  discards.run(*this, [](work& self) noexcept { static_cast<frame&>(self).handle().destroy(); });
}

void frame::save(std::source_location where) noexcept {
  home = this_thread.home;
  node = this_thread.node;
  site = where;
  node->link();
}

void frame::post_home() noexcept {
  run = &run_frame;
  trace_post(*this);
  home->post(*this);
}

void frame::wake() noexcept {
  run = &run_frame;
  home->post_woken(*this);
}

void frame::requeue() noexcept {
  run = &run_frame;
  trace_post(*this);
  home->requeue(*this);
}

void drive(frame& task) noexcept {
  require_executor();
  const trace_slice slice(task);
  for (frame* next = &task; next != nullptr;) {
    join* const parent = next->parent;
    this_thread.enter(*next->node);
    this_thread.suspended = false;
    next->handle().resume();
    if (this_thread.deferred == nullptr) this_thread.starting_arm = false;
    next = this_thread.suspended ? std::exchange(this_thread.deferred, nullptr)
                                 : parent->child_ended();
  }
  // The nodes may be gone by now.
  this_thread.node = this_thread.scope = nullptr;
}

void run_frame(work& item) noexcept { drive(static_cast<frame&>(item)); }

void yield_task(frame& task, std::source_location where) noexcept {
  task.save(where);
  task.requeue();
  this_thread.suspended = true;
}

// NOLINTNEXTLINE(readability-make-member-function-const): the language calls it.
void promise_base::unhandled_exception() noexcept {
  parent->fail(status(std::current_exception()));
}

void end_task(frame& task, status failure) noexcept {
  // First, so that siblings are stopped before a parameter's destructor can wake them.
  task.parent->fail(std::move(failure));
  task.handle().destroy();
}

void call_join::defer(frame& child) noexcept {
  require_executor();
  child.node = this_thread.node;
  this_thread.deferred = &child;
}

void throw_empty_task() {
  throw std::logic_error(
      "weft: this task is empty. A task runs once; call the coroutine again for another.");
}

}  // namespace weft::detail
