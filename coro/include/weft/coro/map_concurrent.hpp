#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <ranges>
#include <stop_token>
#include <type_traits>
#include <utility>

#include <weft/coro/channel.hpp>
#include <weft/coro/detail/checks.hpp>
#include <weft/coro/detail/child_slot.hpp>
#include <weft/coro/detail/kept_child.hpp>
#include <weft/coro/detail/owned_call.hpp>
#include <weft/coro/for_each.hpp>
#include <weft/coro/generator.hpp>
#include <weft/coro/scope.hpp>
#include <weft/coro/semaphore.hpp>

namespace weft {

namespace detail {

/// Never a reference: the element that it could point into is gone before the result is taken.
template <class F, class Element>
using mapped = stored_value<std::remove_cvref_t<job_result<F, Element>>>;

template <class Result>
struct map_call : kept_child {
  map_call() noexcept : kept_child("a call of map_concurrent") {}
  map_call(const map_call&) = delete;
  map_call& operator=(const map_call&) = delete;
  ~map_call() {
    if (this_thread.home != nullptr) drop_errors_in(value);
  }

  std::optional<Result> value;
};

/// One `map_concurrent`. A child of the scope, the feed, starts the calls and lists them in order;
/// so a source that waits holds back no result. `Source` is a generator, a range or a reference to
/// a range.
template <class Source, class Element, class F>
class concurrent_map : public kept_child {
 public:
  using result_type = mapped<F, Element>;

  template <class G>
  concurrent_map(Source&& source, std::int64_t limit, G&& fn)
      : kept_child("the source of map_concurrent"),
        source_(std::forward<Source>(source)),
        fn_(std::forward<G>(fn)),
        permits_(limit),
        calls_(limit) {}

  static generator<result_type> results(std::shared_ptr<concurrent_map> self, scope& children) {
    const stop_on_exit stop;
    start(self, children, feed(self, children, stop.token()), stop.token());
    for (;;) {
      status_or<std::optional<listed_call>> received = co_await try_await(self->calls_.receive());
      std::optional<listed_call> oldest = co_await propagate(received);
      if (!oldest.has_value()) break;
      status ended = co_await try_await(oldest->call->ended());
      co_await propagate(ended);
      oldest->permit.release();
      co_yield std::move(*oldest->call->value);
    }
    status fed = co_await try_await(self->ended());
    co_await propagate(fed);
  }

 private:
  struct listed_call {
    std::shared_ptr<map_call<result_type>> call;
    semaphore::guard permit;
  };

  struct closer {
    void operator()(channel<listed_call>* calls) const noexcept { calls->close(); }
  };

  static generator<stored_value<Element>> elements_of(Source& source) {
    if constexpr (is_generator<Source>) {
      return std::move(source);
    } else {
      return walk(source);
    }
  }

  static generator<stored_value<Element>> walk(Source& range) {
    const auto end = std::ranges::end(range);
    for (auto position = std::ranges::begin(range); position != end; ++position) {
      stored_value<Element> element(*position);
      co_yield std::move(element);
    }
  }

  static task<> feed(std::shared_ptr<concurrent_map> self, scope& children, std::stop_token stop) {
    const std::unique_ptr<channel<listed_call>, closer> calls(&self->calls_);
    generator<stored_value<Element>> elements = elements_of(self->source_);
    for (;;) {
      status_or<semaphore::guard> acquired = co_await try_await(self->permits_.acquire());
      semaphore::guard permit = co_await propagate(acquired);
      auto stepped = co_await try_await(elements.next());
      std::optional<stored_value<Element>> element = co_await propagate(stepped);
      if (!element.has_value()) co_return;
      auto call = std::make_shared<map_call<result_type>>();
      start(call, children, apply(self, std::move(*element), call->value), stop);
      // There is room for as many as there are permits.
      static_cast<void>(calls->try_send(listed_call{std::move(call), std::move(permit)}));
    }
  }

  static task<> apply(std::shared_ptr<concurrent_map> self, Element element,
                      std::optional<result_type>& value) {
    co_await propagate(stop_status());
    if constexpr (returns_task<F, Element>) {
      auto child = invoke_with_token(self->fn_, std::forward<Element>(element));
      status_or<job_result<F, Element>> ended = co_await try_await(child);
      if (!ended.ok()) co_await propagate(ended.take_status());
      value.emplace(ended.take());
    } else {
      require_nothing_to_await<invoke_result<F, Element>>();
      value.emplace(invoke_with_token(self->fn_, std::forward<Element>(element)));
    }
  }

  Source source_;
  F fn_;
  semaphore permits_;
  channel<listed_call> calls_;
};

template <class Element, class Source, class F>
generator<mapped<F, Element>> make_concurrent_map(scope& children, Source&& source,
                                                  std::int64_t limit, F&& fn) {
  static_assert(!std::is_void_v<job_result<F, Element>>,
                "weft: this function returns nothing to map to. Use for_each.");
  using map = concurrent_map<Source, Element, std::decay_t<F>>;
  return map::results(
      std::make_shared<map>(std::forward<Source>(source), above_zero(limit, "map_concurrent limit"),
                            std::forward<F>(fn)),
      children);
}

}  // namespace detail

/// A generator of `fn(element)` for each element of `range`, in the range's order. From its first
/// `next`, the calls run ahead as children of `children`: at most `limit` are under way or hold a
/// result that is yet to be taken. `fn` may return a task, and may take a `std::stop_token` first.
/// A reference that it returns is copied. A named range is borrowed; like all that `fn` borrows, it
/// must outlive `with_scope`. The generator must not.
///
/// A call's exception is thrown in the place of its result, and ends the generator. That, or
/// destroying the generator, cancels the other calls, and the scope waits for them. Throws
/// `std::invalid_argument` unless `limit` is above zero.
///
/// Resumes on: the caller's executor. The calls start on the scope's.
/// Cancellation: the scope's reaches the calls, and so does one that ends the generator.
template <std::ranges::input_range Range, class F>
  requires detail::job_callable<F, detail::kept_element<Range>>
detail::marked_if_unsafe<generator<detail::mapped<F, detail::kept_element<Range>>>, F,
                         detail::argument<Range>>
map_concurrent(scope& children, Range&& range, std::int64_t limit, F&& fn) {
  return detail::make_concurrent_map<detail::kept_element<Range>>(
      children, std::forward<Range>(range), limit, std::forward<F>(fn));
}

/// The same for the values of `source`, which is moved in. Its exception is thrown after the
/// results of the values that came before.
template <detail::is_generator Generator, class F>
  requires detail::job_callable<F, detail::generated<Generator>>
detail::marked_if_unsafe<generator<detail::mapped<F, detail::generated<Generator>>>, F,
                         detail::generator_argument<Generator>>
map_concurrent(scope& children, Generator&& source, std::int64_t limit, F&& fn) {
  static_assert(!std::is_lvalue_reference_v<Generator>,
                "weft: map_concurrent must own its generator. Pass it with std::move.");
  // NOLINTNEXTLINE(bugprone-move-forwarding-reference): it is an rvalue.
  return detail::make_concurrent_map<detail::generated<Generator>>(children, std::move(source),
                                                                   limit, std::forward<F>(fn));
}

}  // namespace weft
