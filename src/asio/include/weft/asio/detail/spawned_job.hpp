#pragma once

// A job that an Asio handler waits for. Either the job's end or the end of the handler's context
// takes the handler, and the `context_watch` decides which.

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>

#include <exception>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include <weft/asio/detail/context_watch.hpp>
#include <weft/asio/detail/operation_executor.hpp>
#include <weft/executor.hpp>

namespace weft::detail {

/// A handler must be given some value along with an exception.
template <class T>
using spawn_value = std::conditional_t<std::is_default_constructible_v<stored_value<T>>,
                                       stored_value<T>, std::optional<stored_value<T>>>;

template <class T>
using spawn_signature = std::conditional_t<std::is_void_v<T>, void(std::exception_ptr),
                                           void(std::exception_ptr, spawn_value<T>)>;

template <class T, class Handler>
class spawned_job final : public future_watcher,
                          public context_watch::listener,
                          public std::enable_shared_from_this<spawned_job<T, Handler>> {
  using handler_executor = net::associated_executor_t<Handler, net::system_executor>;

 public:
  explicit spawned_job(Handler handler) {
    const handler_executor executor = net::get_associated_executor(handler, net::system_executor());
    if constexpr (io_executor<handler_executor>) {
      watch_ =
          context_watch::of(net::query(net::any_io_executor(executor), net::execution::context));
    } else {
      watch_ = std::make_shared<context_watch>();
    }
    work_.emplace(executor);
    handler_.emplace(std::move(handler));
  }

  void start(executor& target, task<T> body) {
    const std::shared_ptr<spawned_job> self = this->shared_from_this();
    auto slot = net::get_associated_cancellation_slot(*handler_);
    if (slot.is_connected()) {
      slot.assign([job = std::weak_ptr(self)](net::cancellation_type kind) {
        if ((kind & net::cancellation_type::terminal) == net::cancellation_type::none) return;
        if (const auto pending = job.lock()) pending->future_.cancel();
      });
    }
    try {
      watch_->if_alive([&](context_watch::listeners& all) { all.insert(self); });
      future_ = target.spawn(std::move(body));
      until_ready_ = self;
      if (future_access::state_of(future_).watch(*this)) return;
      until_ready_ = nullptr;
    } catch (...) {
      refusal_ = std::current_exception();
    }
    post_handler();
  }

 private:
  auto take_upcall() {
    auto upcall = [self = this->shared_from_this(), handler = std::move(*handler_)]() mutable {
      self->call(std::move(handler));
    };
    handler_.reset();
    return upcall;
  }

  void future_ready() noexcept override {
    const std::shared_ptr<spawned_job> self = std::move(until_ready_);
    // To post a plain callback or `use_future` would start the threads of the system executor.
    if constexpr (!io_executor<handler_executor>) {
      if (this_thread.home != nullptr) {
        watch_->if_alive([&](context_watch::listeners& all) { all.erase(self); });
        call_or_report([this] { net::dispatch(work_->get_executor(), take_upcall()); });
        work_.reset();
        return;
      }
    }
    post_handler();
  }

  void context_ended() noexcept override {
    future_.cancel();
    handler_.reset();
    work_.reset();
  }

  void post_handler() {
    const std::shared_ptr<spawned_job> self = this->shared_from_this();
    watch_->if_alive([&](context_watch::listeners& all) {
      all.erase(self);
      net::post(work_->get_executor(), take_upcall());
      work_.reset();
    });
  }

  void call(Handler handler) {
    auto slot = net::get_associated_cancellation_slot(handler);
    if (slot.is_connected()) slot.clear();
    future_state* const job = refusal_ ? nullptr : &future_access::state_of(future_);
    status ended = job != nullptr ? job->take_status() : status(std::move(refusal_));
    std::exception_ptr error = ended.ok() ? nullptr : ended.take_exception();
    if constexpr (std::is_void_v<T>) {
      std::move(handler)(std::move(error));
    } else if (error) {
      std::move(handler)(std::move(error), spawn_value<T>());
    } else {
      spawn_value<T> value(static_cast<result_slot<T>*>(job->result())->take());
      std::move(handler)(std::exception_ptr(), std::move(value));
    }
  }

  std::shared_ptr<context_watch> watch_;
  std::optional<net::executor_work_guard<handler_executor>> work_;
  std::optional<Handler> handler_;
  future<T> future_;
  std::exception_ptr refusal_;
  std::shared_ptr<spawned_job> until_ready_;
};

class spawn_initiation {
 public:
  explicit spawn_initiation(executor& target) noexcept : target_(&target) {}

  template <class Handler, class T>
  void operator()(Handler handler, task<T> body) const {
    std::make_shared<spawned_job<T, Handler>>(std::move(handler))->start(*target_, std::move(body));
  }

 private:
  executor* target_;
};

}  // namespace weft::detail
