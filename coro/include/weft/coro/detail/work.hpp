#pragma once

#include <utility>

namespace weft::detail {

/// Something ready to run: a task to resume or a job to start. It carries its own link, so
/// queueing it cannot fail. The fields are set when it is queued.
struct work {
  work* next;
  void (*run)(work&) noexcept;
};

/// A queue of work for one thread at a time.
class work_list {
 public:
  [[nodiscard]] bool empty() const noexcept { return head_ == nullptr; }
  [[nodiscard]] const work* front() const noexcept { return head_; }

  void push_back(work& item) noexcept {
    item.next = nullptr;
    (empty() ? head_ : tail_->next) = &item;
    tail_ = &item;
  }

  void push_front(work& item) noexcept {
    if (empty()) tail_ = &item;
    item.next = std::exchange(head_, &item);
  }

  work* pop_front() noexcept { return empty() ? nullptr : std::exchange(head_, head_->next); }

 private:
  work* head_ = nullptr;
  work* tail_ = nullptr;
};

}  // namespace weft::detail
