#include <array>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include <weft/as_completed.hpp>
#include <weft/detail/completion_list.hpp>

namespace weft::detail {
namespace {

/// What the futures that are left depend on, which a virtual clock must know.
class pending_sources {
 public:
  explicit pending_sources(const completion_list& list) : sources_(list.size()) {
    for (std::size_t i = 0; i < list.size(); ++i) {
      sources_[i] = source_of(list.future_at(i));
      ++counts_[index(sources_[i])];
    }
  }

  void remove(std::size_t position) noexcept { --counts_[index(sources_[position])]; }

  /// The one that holds the clock back the most.
  [[nodiscard]] wait_source strongest() const noexcept {
    for (const wait_source each : {wait_source::outside_work, wait_source::outside_event}) {
      if (counts_[index(each)] > 0) return each;
    }
    return wait_source::inside;
  }

 private:
  static std::size_t index(wait_source source) noexcept { return static_cast<std::size_t>(source); }

  std::vector<wait_source> sources_;
  std::array<std::size_t, 3> counts_{};
};

struct next_completion {
  completion_list::growth_wait operator co_await() const noexcept {
    return {*list, seen, source, "one of several futures"};
  }

  const completion_list* list;
  std::size_t seen;
  wait_source source;
};

generator<std::size_t> positions_in(std::unique_ptr<const completion_list> list) {
  pending_sources pending(*list);
  for (std::size_t seen = 0; seen < list->size(); ++seen) {
    const next_completion next{.list = list.get(), .seen = seen, .source = pending.strongest()};
    status waited = co_await try_await(next);
    co_await propagate(waited);
    const std::size_t position = list->position_after(seen);
    pending.remove(position);
    co_yield position;
  }
}

}  // namespace

generator<std::size_t> positions_as_completed(std::span<future_state* const> futures) {
  return positions_in(std::make_unique<const completion_list>(futures));
}

}  // namespace weft::detail
