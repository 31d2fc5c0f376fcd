#include <memory>
#include <utility>

#include <weft/coro/cancellation.hpp>
#include <weft/coro/detail/cancel_scope.hpp>
#include <weft/coro/detail/stop_tree.hpp>
#include <weft/coro/detail/thread_state.hpp>
#include <weft/coro/detail/trampoline.hpp>

namespace weft::detail {
namespace {

/// A node's `std::stop_source`, made on first use and kept first in its list.
class token_bridge final : public stop_listener, private work {
 public:
  token_bridge() : stop_listener(link_kind::token), work{} {}

  bool claim_stop() noexcept override {
    owners_.fetch_add(1, std::memory_order_relaxed);  // The node's own count keeps it alive.
    return true;
  }

  void deliver_stop(stop_batch& /*batch*/) noexcept override {
    // A callback may stop another node, whose token stops the next.
    static constinit thread_local trampoline requests;
    requests.run(*this, [](work& step) noexcept {
      auto& self = static_cast<token_bridge&>(step);
      self.source.request_stop();
      self.release();
    });
  }

  void release() noexcept {
    // acq_rel pairs with the other owner's release: its use is over before we delete.
    if (owners_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
  }

  static token_bridge* in(const intrusive_list<stop_link>& children) noexcept {
    stop_link* const first = children.front();
    const bool found = first != nullptr && first->kind() == link_kind::token;
    return found ? static_cast<token_bridge*>(first) : nullptr;
  }

  std::stop_source source;

 private:
  std::atomic<int> owners_{1};
};

}  // namespace

void stop_batch::claim(stop_listener& listener) noexcept {
  if (!listener.claim_stop()) return;
  listener.next_claimed = nullptr;
  (head_ == nullptr ? head_ : tail_->next_claimed) = &listener;
  tail_ = &listener;
}

void stop_batch::deliver() noexcept {
  while (head_ != nullptr) std::exchange(head_, head_->next_claimed)->deliver_stop(*this);
}

stop_node::stop_node(link_kind kind, task_context context, stop_trigger trigger) noexcept
    : stop_link(kind), parent_(nullptr), children_(), context_(context) {
  // Relaxed: not shared yet.
  state_.store(static_cast<std::uint32_t>(kind) | static_cast<std::uint32_t>(trigger) | linked,
               std::memory_order_relaxed);
}

std::uint32_t stop_node::stopped_bit() const noexcept {
  // Acquire pairs with request_stop(): a task that sees the stop sees what came before it.
  return state_.load(std::memory_order_acquire) & stopped;
}

void stop_node::attach(stop_node& parent) noexcept {
  parent.link();
  const brief_lock_guard lock(parent.lock_);
  parent_ = &parent;
  parent.children_.push_back(*this);
  if (kind() != link_kind::shield && parent.stopped_bit() != 0) {
    state_.fetch_or(stopped, std::memory_order_release);  // Pairs with stopped_bit().
  }
}

void stop_node::link_fork() noexcept {
  // The recursion is bounded: unlinked forks are all nested calls on one native stack.
  parent_->link();
  const brief_lock_guard lock(parent_->lock_);
  if (is_linked()) return;
  std::construct_at(&children_);
  scope_ = &parent_->nearest_scope();
  parent_->children_.push_back(*this);
  // Release pairs with is_linked().
  state_.fetch_or(linked | parent_->stopped_bit(), std::memory_order_release);
}

void stop_node::detach() noexcept {
  {
    const brief_lock_guard lock(parent_->lock_);
    parent_->children_.remove(*this);
  }
  drop_token();  // Its lock also waits for a request_stop() on this node to leave it.
  // Relaxed: that lock orders the flag, and the count is only a hint.
  if ((state_.load(std::memory_order_relaxed) & counted_in_scope) != 0) {
    scope_->state_.fetch_sub(one_stopped_fork, std::memory_order_relaxed);
  }
}

void stop_node::drop_token() noexcept {
  // Only the tasks below change the list, and they have ended.
  if (!lock_.is_locked() && children_.empty()) return;
  const brief_lock_guard lock(lock_);
  if (token_bridge* const bridge = token_bridge::in(children_)) {
    children_.remove(*bridge);
    bridge->release();
  }
}

void stop_node::request_stop(stop_batch& batch) noexcept {
  if (stopped_bit() != 0) return;
  const auto enter = [this](stop_node& node) {
    if (node.stopped_bit() != 0 || (node.kind() == link_kind::shield && &node != this)) {
      return false;
    }
    const bool counts_in_scope = &node == this && kind() == link_kind::fork;
    // Release pairs with stopped_bit(). The count is relaxed: it is only a hint.
    node.state_.fetch_or(counts_in_scope ? stopped | counted_in_scope : stopped,
                         std::memory_order_release);
    if (counts_in_scope) scope_->state_.fetch_add(one_stopped_fork, std::memory_order_relaxed);
    return true;
  };
  walk(enter, [&](stop_listener& listener) { batch.claim(listener); }, [](stop_node&) {});
}

void stop_node::request_stop() noexcept {
  stop_batch batch;
  request_stop(batch);
}

bool stop_node::stop_requested() const noexcept {
  const stop_node* node = this;
  while (!node->is_linked()) node = node->parent_;  // An unlinked fork has no flag of its own.
  return node->stopped_bit() != 0;
}

bool stop_node::add(stop_listener& listener) noexcept {
  const brief_lock_guard lock(lock_);
  children_.push_back(listener);
  return stopped_bit() == 0;
}

void stop_node::remove(stop_listener& listener) noexcept {
  const brief_lock_guard lock(lock_);
  children_.remove(listener);
}

std::stop_token stop_node::token() {
  // Relaxed: see use_parents_token().
  if ((state_.load(std::memory_order_relaxed) & borrows_token) != 0) return parent_->token();
  link();
  const lock_guard lock(lock_);
  token_bridge* bridge = token_bridge::in(children_);
  if (bridge == nullptr) {
    bridge = new token_bridge;
    children_.push_front(*bridge);
    // Safe under the lock, since nobody has registered a callback yet.
    if (stopped_bit() != 0) bridge->source.request_stop();
  }
  return bridge->source.get_token();
}

cancel_scope::cancel_scope(link_kind kind) noexcept : cancel_scope(kind, current_task_context()) {}

cancel_scope::cancel_scope(stop_trigger trigger) noexcept
    : cancel_scope(link_kind::cancel_scope, current_task_context(), trigger) {}

cancel_scope::cancel_scope(link_kind kind, task_context context, stop_trigger trigger) noexcept
    : stop_node(kind, context, trigger) {
  attach(*this_thread.node);
  this_thread.enter(*this);
}

cancel_scope::~cancel_scope() {
  detach();
  this_thread.enter(*parent());
}

}  // namespace weft::detail

weft::detail::awaitable_token weft::current_stop_token() {
  detail::stop_node* const node = detail::this_thread.node;
  return detail::awaitable_token(node != nullptr ? node->token() : std::stop_token());
}
