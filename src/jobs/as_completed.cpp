#include <array>
#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include <weft/as_completed.hpp>
#include <weft/detail/completion_list.hpp>

namespace weft::detail {
namespace {

/// The futures whose positions are yet to be given.
class pending_futures {
 public:
  explicit pending_futures(const completion_list& list) : list_(list), sources_(list.size()) {
    for (std::size_t i = 0; i < list.size(); ++i) {
      ++counts_[index(sources_[i].emplace(source_of(list.future_at(i))))];
    }
  }

  void remove(std::size_t position) noexcept {
    --counts_[index(std::exchange(sources_[position], {}).value_or(wait_source::inside))];
    while (first_ < sources_.size() && !sources_[first_].has_value()) ++first_;
  }

  /// What they depend on that holds a virtual clock back the most.
  [[nodiscard]] wait_source strongest_source() const noexcept {
    for (const wait_source each : {wait_source::outside_work, wait_source::outside_event}) {
      if (counts_[index(each)] > 0) return each;
    }
    return wait_source::inside;
  }

  /// Throws `std::logic_error` if a wait for each of them would be refused as one for ever.
  void require_one_can_end() const {
    std::exception_ptr refusal;
    for (std::size_t i = first_; i < sources_.size(); ++i) {
      if (!sources_[i].has_value()) continue;
      const future_state& pending = list_.future_at(i);
      if (pending.is_ready()) return;
      try {
        require_not_own(pending, "as_completed");
        require_thread_for(pending);
        return;
      } catch (const std::logic_error&) {
        refusal = std::current_exception();
      }
    }
    std::rethrow_exception(refusal);
  }

 private:
  static std::size_t index(wait_source source) noexcept { return static_cast<std::size_t>(source); }

  const completion_list& list_;
  std::vector<std::optional<wait_source>> sources_;
  std::array<std::size_t, 3> counts_{};
  std::size_t first_ = 0;
};

struct next_completion {
  completion_list::growth_wait operator co_await() const noexcept {
    return {*list, seen, source, "one of several futures"};
  }

  const completion_list* list;
  std::size_t seen;
  wait_source source;
};

/// Both the body and the generator hold one, so the futures are free once either has ended.
class watch_guard {
 public:
  explicit watch_guard(std::shared_ptr<const completion_list> list) noexcept
      : list_(std::move(list)) {}
  watch_guard(const watch_guard&) = delete;
  watch_guard& operator=(const watch_guard&) = delete;
  ~watch_guard() { list_->stop_watching(); }

 private:
  std::shared_ptr<const completion_list> list_;
};

generator<std::size_t> positions_in(std::shared_ptr<const completion_list> list) {
  const watch_guard watching(list);
  pending_futures pending(*list);
  for (std::size_t seen = 0; seen < list->size(); ++seen) {
    pending.require_one_can_end();
    const next_completion next{
        .list = list.get(), .seen = seen, .source = pending.strongest_source()};
    status waited = co_await try_await(next);
    co_await propagate(waited);
    const std::size_t position = list->position_after(seen);
    pending.remove(position);
    co_yield position;
  }
}

}  // namespace

generator<std::size_t> positions_as_completed(std::span<future_state* const> futures) {
  const auto list = std::make_shared<const completion_list>(futures);
  generator<std::size_t> positions = positions_in(list);
  generator_access::core_of(positions).own(std::make_shared<watch_guard>(list));
  return positions;
}

}  // namespace weft::detail
