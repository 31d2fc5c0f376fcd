#pragma once

// The tree that carries a stop request to every wait below it.
//
//   S1. A node is a *cancel scope* (a job, a `with_scope`, a timeout, a shield) or a *fork* (one
//       `when_all`). The leaves are listeners: waits, and bridges to `std::stop_token`.
//   S2. A cancel scope joins its parent's list when it is made. A fork only knows its parent, and
//       joins when something below it waits, is stolen or fails. So a plain fork takes no lock.
//   S3. The `stopped` flag of a linked node is exact. An unlinked fork has that of its nearest
//       linked ancestor.
//   S4. A cancel scope's `may_be_stopped` is true while it, or a fork directly in it, is stopped. A
//       running task reads that one word, and looks further only if it is set.
//   S5. A node's lock guards its list. Locks are taken from parent to child.
//   S6. Listeners are claimed under those locks and told after them, so no foreign code runs
//       under a lock of the tree.

#include <atomic>
#include <cstdint>
#include <stop_token>

#include <weft/coro/detail/futex_mutex.hpp>
#include <weft/coro/detail/intrusive_list.hpp>
#include <weft/coro/detail/task_context.hpp>

namespace weft::detail {

class stop_batch;

enum class link_kind : std::uint8_t {
  fork,
  cancel_scope,
  task_scope,
  shield,
  job,
  wait,
  token,
  relay
};

/// What stops a cancel scope from outside the tree, for the task dump. These are bits of its state.
enum class stop_trigger : std::uint8_t { none = 0, timer = 32, token = 64 };

/// A member of a node's list.
class stop_link : public list_hook<stop_link> {
 public:
  stop_link(const stop_link&) = delete;
  stop_link& operator=(const stop_link&) = delete;

  [[nodiscard]] link_kind kind() const noexcept {
    // Relaxed: these bits never change.
    return static_cast<link_kind>(state_.load(std::memory_order_relaxed) & kind_mask);
  }
  [[nodiscard]] bool is_node() const noexcept { return kind() <= link_kind::job; }

 protected:
  static constexpr std::uint32_t kind_mask = 7;

  explicit stop_link(link_kind kind) noexcept : state_(static_cast<std::uint32_t>(kind)) {}
  ~stop_link() = default;

  std::atomic<std::uint32_t> state_;
};

class stop_listener;

/// A listener's place in a `stop_batch`. As the first base, it leaves the four bytes at the end of
/// `stop_link` to the derived class.
struct claimed_hook {
  stop_listener* next_claimed = nullptr;
};

class stop_listener : private claimed_hook, public stop_link {
 public:
  /// Called under the tree's locks. True asks for `deliver_stop`, and the listener must then stay
  /// alive until it comes.
  virtual bool claim_stop() noexcept = 0;
  /// Further stops that this one causes go into `batch`, which keeps the stack flat.
  virtual void deliver_stop(stop_batch& batch) noexcept = 0;

 protected:
  using stop_link::stop_link;
  ~stop_listener() = default;

 private:
  friend stop_batch;
};

/// Claimed listeners. The destructor tells them, so it must run with no lock held (S6).
class stop_batch {
 public:
  stop_batch() = default;
  stop_batch(const stop_batch&) = delete;
  stop_batch& operator=(const stop_batch&) = delete;
  ~stop_batch() {
    if (head_ != nullptr) deliver();
  }

  /// Adds `listener` if it wants to hear of the stop.
  void claim(stop_listener& listener) noexcept;

 private:
  void deliver() noexcept;

  stop_listener* head_ = nullptr;
  stop_listener* tail_ = nullptr;
};

class stop_node : public stop_link {
 public:
  /// A fork. It must `attach_lazily` before use.
  stop_node() noexcept : stop_link(link_kind::fork) {}
  /// A cancel scope.
  stop_node(link_kind kind, task_context context,
            stop_trigger trigger = stop_trigger::none) noexcept;
  ~stop_node() {}  // NOLINT(modernize-use-equals-default): the union would delete it.

  void attach_lazily(stop_node* parent) noexcept { parent_ = parent; }
  /// Puts a cancel scope below `parent`, whose stop it inherits unless it is a shield.
  void attach(stop_node& parent) noexcept;
  /// Leaves the parent's list. Nothing may be waiting below any more.
  void detach() noexcept;

  /// Joins the parent's list if that has not happened yet (S2).
  void link() noexcept {
    if (!is_linked()) link_fork();
  }
  [[nodiscard]] bool is_linked() const noexcept {
    // Acquire pairs with link_fork(), which sets up the fields below.
    return (state_.load(std::memory_order_acquire) & linked) != 0;
  }

  void request_stop(stop_batch& batch) noexcept;
  void request_stop() noexcept;
  [[nodiscard]] bool stop_requested() const noexcept;
  /// Of a cancel scope (S4). Relaxed: a hint to call `stop_requested`.
  [[nodiscard]] bool may_be_stopped() const noexcept {
    return state_.load(std::memory_order_relaxed) >= stopped;
  }

  /// Adds `listener`. If stop was already requested it is added all the same and hears nothing,
  /// and the result is false.
  bool add(stop_listener& listener) noexcept;
  void remove(stop_listener& listener) noexcept;

  /// A token that is stopped with this node.
  std::stop_token token();
  /// For a cancel scope that is only ever stopped from above: `token` gives its parent's, which
  /// outlives it. Relaxed: tasks below it start later.
  void use_parents_token() noexcept { state_.fetch_or(borrows_token, std::memory_order_relaxed); }
  /// Frees the source behind `token`, as `detach` does.
  void drop_token() noexcept;

  [[nodiscard]] bool has_trigger(stop_trigger trigger) const noexcept {
    // Relaxed: these bits never change.
    return (state_.load(std::memory_order_relaxed) & static_cast<std::uint32_t>(trigger)) != 0;
  }
  [[nodiscard]] stop_node* parent() const noexcept { return parent_; }
  /// Of a linked node: the nearest cancel scope at or above it, and what that passes on.
  [[nodiscard]] stop_node& nearest_scope() noexcept {
    return kind() == link_kind::fork ? *scope_ : *this;
  }
  [[nodiscard]] task_context context() noexcept { return nearest_scope().context_; }
  [[nodiscard]] job_state* job() noexcept { return context().job(); }

  /// Also guards the first error of the group that owns the node.
  [[nodiscard]] futex_mutex& lock() noexcept { return lock_; }

  /// Visits the linked tree from this node down without recursion, holding the locks of the path.
  /// `enter(node)` says whether to go below it; `leave(node)` follows if it did.
  template <class Enter, class Leaf, class Leave>
  void walk(Enter enter, Leaf leaf, Leave leave) noexcept {
    stop_node* node = nullptr;
    stop_link* link = this;
    while (link != nullptr || node != nullptr) {
      if (link == nullptr) {
        leave(*node);
        stop_node* const above = node == this ? nullptr : node->parent_;
        link = above != nullptr ? above->children_.next(*node) : nullptr;
        std::exchange(node, above)->lock_.unlock();
        continue;
      }
      if (link->is_node()) {
        auto& below = static_cast<stop_node&>(*link);
        below.lock_.lock();
        if (enter(below)) {
          node = &below;
          link = below.children_.front();
          continue;
        }
        below.lock_.unlock();
      } else {
        leaf(static_cast<stop_listener&>(*link));
      }
      link = node != nullptr ? node->children_.next(*link) : nullptr;
    }
  }

 protected:
  /// Of a cancel scope.
  [[nodiscard]] task_context own_context() const noexcept { return context_; }
  /// Of a cancel scope with nothing below it, which is in no tree.
  void set_context(task_context context) noexcept { context_ = context; }

 private:
  // `state_` above the kind. A cancel scope counts its stopped forks from `one_stopped_fork` up.
  static constexpr std::uint32_t linked = 8, borrows_token = 16, stopped = 128,
                                 counted_in_scope = 256, one_stopped_fork = 512;

  void link_fork() noexcept;
  [[nodiscard]] std::uint32_t stopped_bit() const noexcept;

  futex_mutex lock_;
  stop_node* parent_;
  // Unset in a fork until it is linked.
  union {
    intrusive_list<stop_link> children_;
  };
  union {
    stop_node* scope_;      // A fork's.
    task_context context_;  // A cancel scope's.
  };
};

}  // namespace weft::detail
