#pragma once

#include <utility>

namespace weft::detail {

/// The links of one list element. They mean nothing while it is in no list, so they start unset.
/// `Tag` tells the hooks apart where an object can be in several lists.
template <class Tag>
struct list_hook {
  list_hook* before;
  list_hook* after;
};

/// A doubly linked list, one pointer in size, that neither owns nor allocates.
template <class T, class Tag = T>
class intrusive_list {
  using hook = list_hook<Tag>;

 public:
  intrusive_list() = default;
  intrusive_list(intrusive_list&& other) noexcept : head_(std::exchange(other.head_, nullptr)) {}
  intrusive_list& operator=(intrusive_list&&) = delete;
  ~intrusive_list() = default;

  [[nodiscard]] bool empty() const noexcept { return head_ == nullptr; }
  [[nodiscard]] T* front() const noexcept { return static_cast<T*>(head_); }

  /// The element behind `item`, or null at the end.
  [[nodiscard]] T* next(const T& item) const noexcept {
    hook* const after = static_cast<const hook&>(item).after;
    return after == head_ ? nullptr : static_cast<T*>(after);
  }

  void push_back(T& item) noexcept {
    hook& added = item;
    if (head_ == nullptr) {
      head_ = added.before = added.after = &added;
      return;
    }
    added.after = head_;
    added.before = head_->before;
    added.before->after = head_->before = &added;
  }

  void push_front(T& item) noexcept {
    push_back(item);
    head_ = &static_cast<hook&>(item);
  }

  static void insert_after(T& listed, T& item) noexcept {
    hook& before = listed;
    hook& added = item;
    added.before = &before;
    added.after = before.after;
    before.after = added.after->before = &added;
  }

  /// Moves all of `other` to the end.
  void append(intrusive_list& other) noexcept {
    hook* const first = std::exchange(other.head_, nullptr);
    if (first == nullptr) return;
    if (head_ == nullptr) {
      head_ = first;
      return;
    }
    head_->before->after = first;
    first->before->after = head_;
    std::swap(head_->before, first->before);
  }

  void remove(T& item) noexcept {
    hook& removed = item;
    if (head_ == &removed) head_ = removed.after == &removed ? nullptr : removed.after;
    removed.before->after = removed.after;
    removed.after->before = removed.before;
  }

  T* pop_front() noexcept {
    T* const first = front();
    if (first != nullptr) remove(*first);
    return first;
  }

 private:
  hook* head_ = nullptr;
};

}  // namespace weft::detail
