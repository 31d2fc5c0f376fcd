#pragma once

#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>

#include <exception>
#include <memory>
#include <optional>
#include <stop_token>
#include <tuple>
#include <type_traits>
#include <utility>

#include <weft/asio/detail/awaited_operation.hpp>
#include <weft/asio/detail/completion.hpp>
#include <weft/coro/task.hpp>

namespace weft {

struct use_task_t {};

/// The completion token that makes any Asio operation a `task`, which starts when it is awaited:
/// `co_await socket.async_read_some(buffer, weft::use_task)`.
///
/// An `error_code` is thrown as `boost::system::system_error`, and an `exception_ptr` rethrown,
/// unless `asio::as_tuple` or `asio::redirect_error` takes it. Several values come as a tuple. If
/// the handler is destroyed uncalled, as with its `io_context`, it throws `std::system_error` with
/// `std::errc::owner_dead`.
///
/// Resumes on: the caller's executor.
/// Cancellation: emits `cancellation_type::terminal`, and waits for the handler. Its
/// `operation_aborted` is thrown as `cancelled_error`, with the bytes transferred, even under
/// `as_tuple`. Any other outcome stands. An operation that its `io_context` has yet to start is
/// dropped at once.
inline constexpr use_task_t use_task;

namespace detail {

template <class Strand, class... Args>
class task_handler {
 public:
  using cancellation_slot_type = net::cancellation_slot;

  task_handler(awaited_operation<Strand>& operation,
               std::optional<std::tuple<Args...>>& outcome) noexcept
      : operation_(operation), outcome_(&outcome) {}

  void operator()(Args... args) {
    outcome_->emplace(std::move(args)...);
    operation_.release();
  }

  [[nodiscard]] cancellation_slot_type get_cancellation_slot() const noexcept {
    return operation_->slot();
  }

  template <class Executor>
  [[nodiscard]] Strand strand(const Executor& candidate) const {
    return operation_->strand(candidate);
  }

 private:
  typename awaited_operation<Strand>::share operation_;
  std::optional<std::tuple<Args...>>* outcome_;
};

// NOLINTBEGIN(bugprone-unchecked-optional-access): the steps come in a fixed order.

/// An operation that is yet to be awaited. `Call` is a tuple of the initiation and its arguments.
template <class Call>
struct asio_call {
  explicit asio_call(Call given) : call(std::move(given)), watch(watch_of(executor())) {}

  [[nodiscard]] auto executor() const {
    return std::apply([](const auto&... each) { return executor_of_operation(each...); }, *call);
  }

  std::optional<Call> call;              // It may hold a strand, so it goes before the wait ends.
  std::shared_ptr<context_watch> watch;  // Taken now: the context may be gone at the `co_await`.
};

/// `Args` are those of the handler.
template <class Call, class... Args>
class asio_wait final : public wait, private work {
  using executor_type = decltype(std::declval<asio_call<Call>&>().executor());
  static constexpr bool is_on_weft = std::is_same_v<executor_type, asio_executor>;
  using strand_type = std::conditional_t<is_on_weft, asio_executor, net::any_io_executor>;
  using shared_state = awaited_operation<strand_type>;
  using meaning = completion<Args...>;

 public:
  explicit asio_wait(asio_call<Call>* pending) noexcept
      : wait(source_for(pending->executor())),
        work{nullptr, [](work& self) noexcept { static_cast<asio_wait&>(self).initiate(); }},
        pending_(*pending) {}

  typename meaning::result await_resume() {
    settle().throw_if_failed();
    return take();
  }

  status settle() noexcept {
    if (status waited = wait::settle(); !waited.ok()) return waited;
    if (is_withdrawn_) return status::cancelled();
    if (thrown_) return status(std::move(thrown_));
    if (!outcome_.has_value()) return abandoned_operation();
    status ended = is_stopping() ? std::apply(&meaning::cancellation, *outcome_) : status();
    return ended.ok() ? std::apply(&meaning::failure, *outcome_) : std::move(ended);
  }

  typename meaning::result take() { return std::apply(&meaning::take, *outcome_); }

  [[nodiscard]] const char* waits_for() const noexcept override { return "Asio"; }

 private:
  static wait_source source_for([[maybe_unused]] const executor_type& executor) noexcept {
    if constexpr (is_on_weft) {
      if (asio_executor_access::queue(executor)->shares_callers_threads())
        return wait_source::inside;
    }
    return wait_source::outside_event;
  }

  /// The initiation on its way to an Asio context, which may destroy it instead.
  class posted_initiation {
   public:
    explicit posted_initiation(asio_wait& waiting) noexcept
        : waiting_(&waiting), state_(waiting.state_) {}
    posted_initiation(posted_initiation&&) noexcept = default;
    ~posted_initiation() {
      if (state_ != nullptr) state_->claim_initiation([this] { waiting_->abandon(); });
    }

    void operator()() {
      const std::shared_ptr<shared_state> state = std::move(state_);
      if (state->claim_initiation([] {})) waiting_->initiate();
    }

   private:
    asio_wait* waiting_;  // Gone if the claim fails.
    std::shared_ptr<shared_state> state_;
  };

  struct stopper {
    void operator()() const noexcept { state->stop(); }
    shared_state* state;
  };

  bool start() override {
    state_ = std::make_shared<shared_state>(*this, std::move(pending_.watch));
    if constexpr (is_on_weft) {
      const asio_executor strand = state_->strand(pending_.executor());
      if (!asio_executor_access::queue(strand)->dispatch(*this)) abandon();
    } else if constexpr (io_executor<executor_type>) {
      state_->post_initiation(pending_, posted_initiation(*this));
    } else {
      state_->fall_back_on_home();
      initiate();
    }
    on_executor_stop_.emplace(state_->stop_token_of_executor(), stopper{state_.get()});
    return true;
  }

  void initiate() noexcept {
    const typename shared_state::share initiating(*state_);
    task_handler<strand_type, Args...> handler(*state_, outcome_);
    try {
      std::apply(
          [&](auto& initiation, auto&... args) {
            std::move(initiation)(std::move(handler), std::move(args)...);
          },
          *pending_.call);
    } catch (...) {
      thrown_ = std::current_exception();
    }
    pending_.call.reset();
  }

  void abandon() noexcept {
    const typename shared_state::share of_initiation(*state_);
    const typename shared_state::share of_handler(*state_);
    pending_.call.reset();
  }

  void abort(stop_batch& /*stops*/) noexcept override {
    state_->claim_initiation([this] {
      abandon();
      is_withdrawn_ = true;
    });
    state_->stop();
  }

  asio_call<Call>& pending_;
  std::shared_ptr<shared_state> state_;
  std::optional<std::tuple<Args...>> outcome_;
  std::exception_ptr thrown_;
  bool is_withdrawn_ = false;
  std::optional<std::stop_callback<stopper>> on_executor_stop_;
};

// NOLINTEND(bugprone-unchecked-optional-access)

template <class Call, class... Args>
task<typename completion<Args...>::result> await_asio(asio_call<Call> call) {
  const operation<asio_wait<Call, Args...>, asio_call<Call>*> waiting(&call);
  status_or<typename completion<Args...>::result> ended = co_await try_await(waiting);
  co_return co_await propagate(ended);
}

}  // namespace detail
}  // namespace weft

template <class Strand, class... Args, class Candidate>
struct boost::asio::associated_executor<weft::detail::task_handler<Strand, Args...>, Candidate> {
  using type = Strand;

  static type get(const weft::detail::task_handler<Strand, Args...>& handler) noexcept {
    return handler.strand(weft::detail::unknown_executor());
  }
  static type get(const weft::detail::task_handler<Strand, Args...>& handler,
                  const Candidate& candidate) noexcept {
    return handler.strand(candidate);
  }
};

template <class Result, class... Args>
class boost::asio::async_result<weft::use_task_t, Result(Args...)> {
 public:
  using return_type = weft::task<typename weft::detail::completion<std::decay_t<Args>...>::result>;

  template <class Initiation, class... InitiationArgs>
  static return_type initiate(Initiation&& initiation, weft::use_task_t /*token*/,
                              InitiationArgs&&... args) {
    using call = std::tuple<std::decay_t<Initiation>, std::decay_t<InitiationArgs>...>;
    return weft::detail::await_asio<call, std::decay_t<Args>...>(weft::detail::asio_call<call>(
        call(std::forward<Initiation>(initiation), std::forward<InitiationArgs>(args)...)));
  }
};
