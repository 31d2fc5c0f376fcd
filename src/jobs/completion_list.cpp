#include <memory>
#include <utility>
#include <vector>

#include <weft/detail/completion_list.hpp>

namespace weft::detail {

class completion_list::watcher final : public future_watcher {
 public:
  void future_ready() noexcept override;

  future_state* watched = nullptr;
  /// Set until it is told or taken off, since a future may tell it after the list is gone.
  std::shared_ptr<record> owner;
  bool was_put_on = false;
};

struct completion_list::record {
  explicit record(std::size_t count) : watchers(count), order(count) {}

  std::vector<watcher> watchers;
  // Guarded by `queue`, but the first `ready_count` positions never change.
  std::vector<std::size_t> order;
  std::size_t ready_count = 0;
  wait_queue queue;
};

void completion_list::watcher::future_ready() noexcept {
  const std::shared_ptr<record> list = std::move(owner);
  wake_list woken;
  const brief_lock_guard lock(list->queue);
  list->order[list->ready_count++] = static_cast<std::size_t>(this - list->watchers.data());
  list->queue.wake_all(woken);
}

completion_list::completion_list(std::span<future_state* const> futures)
    : record_(std::make_shared<record>(futures.size())) {
  auto each = record_->watchers.begin();
  for (future_state* const future : futures) {
    watcher& added = *each++;
    future->retain();
    added.watched = future;
    added.owner = record_;
    try {
      added.was_put_on = !future->is_ready() && future->watch(added);
    } catch (...) {
      added.owner = nullptr;
      let_go();
      throw;
    }
    if (!added.was_put_on) added.future_ready();
  }
}

completion_list::~completion_list() { let_go(); }

void completion_list::stop_watching() const noexcept {
  const lock_guard lock(record_->queue);
  for (watcher& each : record_->watchers) {
    if (std::exchange(each.was_put_on, false) && each.watched->unwatch()) each.owner = nullptr;
  }
}

void completion_list::let_go() noexcept {
  stop_watching();
  for (const watcher& each : record_->watchers) {
    if (each.watched != nullptr) each.watched->release();
  }
}

std::size_t completion_list::size() const noexcept { return record_->watchers.size(); }

future_state& completion_list::future_at(std::size_t position) const noexcept {
  return *record_->watchers[position].watched;
}

std::size_t completion_list::position_after(std::size_t earlier) const noexcept {
  return record_->order[earlier];
}

completion_list::growth_wait::growth_wait(const completion_list& list, std::size_t seen,
                                          wait_source source, const char* name) noexcept
    : queued_wait(list.record_->queue, 0, source), list_(list), seen_(seen), name_(name) {}

bool completion_list::growth_wait::try_locked(wake_list& /*woken*/) {
  return list_.record_->ready_count > seen_;
}

}  // namespace weft::detail
