#include <utility>

#include <weft/coro/scope.hpp>
#include <weft/coro/task_local.hpp>

namespace weft::detail {
namespace {

task<> run_with_locals(task<> child, shared_locals locals) {
  const locals_scope guard(std::move(locals));
  status ended = co_await try_await(child);
  co_await propagate(ended);
}

}  // namespace

scope_join::scope_join() noexcept
    : group_join(role::scope, current_task_context()), home_(*this_thread.home) {
  counter_.add();
  node_.attach(*this_thread.node);
  this_thread.enter(node_);
}

scope_join::~scope_join() {
  node_.detach();
  this_thread.enter(*node_.parent());
}

void scope_join::start(task<> child) {
  task_access::require_frame(child);
  const shared_locals* const callers = current_locals();
  if (this_thread.scope != nullptr && callers != node_.context().locals()) {
    child = run_with_locals(std::move(child), callers != nullptr ? *callers : nullptr);
  }
  frame& started = task_access::release(child, nullptr);
  started.parent = this;
  started.home = &home_;
  started.node = &node_;
  counter_.add();
  started.post_home();
}

bool scope_join::join_children(frame& body, std::source_location where) noexcept {
  body.save(where);
  suspended_body_.store(&body,
                        std::memory_order_release);  // Publishes the site to suspended_body().
  return suspend_saved(body, -1);
}

frame* scope_join::suspended_body() const noexcept {
  return suspended_body_.load(std::memory_order_acquire);
}

void scope_join::cancel() noexcept {
  cancelled_.store(true, std::memory_order_relaxed);  // The stop below publishes it.
  node_.request_stop();
}

status scope_join::settle(bool has_result) noexcept {
  status ended = take_status();
  // Relaxed: a task that ended because of cancel() has seen it, and we have joined that task.
  const bool asked_for = ended.is_cancelled() && cancelled_.load(std::memory_order_relaxed) &&
                         !node_.parent()->stop_requested();
  if (!asked_for || !has_result) return ended;
  drop_failure(std::move(ended));
  return {};
}

}  // namespace weft::detail
