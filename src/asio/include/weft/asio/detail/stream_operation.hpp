#pragma once

// One call of an `asio_stream`: a weft task, and the Asio handler that is given its outcome.

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/executor_work_guard.hpp>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <system_error>
#include <type_traits>
#include <utility>

#include <weft/asio/executor.hpp>
#include <weft/io/detail/stream_state.hpp>

namespace weft::detail {

/// What a count of zero means.
enum class stream_result : std::uint8_t { count, count_or_end };

/// In Asio's terms where it has them. What no code can express also goes to `on_error`.
inline boost::system::error_code asio_error_of(const status& failed) noexcept {
  if (failed.is_cancelled()) return net::error::operation_aborted;
  try {
    std::rethrow_exception(failed.error());
  } catch (const boost::system::system_error& error) {
    return error.code();
  } catch (const std::system_error& error) {
    const std::error_condition portable = error.code().default_error_condition();
    if (portable.category() != std::generic_category()) return error.code();
    return {portable.value(), boost::system::system_category()};
  } catch (const timeout_error&) {
    return net::error::timed_out;
  } catch (...) {
    this_thread.home->report(std::current_exception());
    return make_error_code(boost::system::errc::io_error);
  }
}

template <class Handler, bool TakesCount>
class stream_operation final : public handler_queue::operation {
  using handler_executor = net::associated_executor_t<Handler, asio_executor>;

 public:
  static void start(const asio_executor& executor, const stream_state* stream,
                    task<std::size_t> call, stream_result meaning, Handler handler) {
    handler_queue& queue = *asio_executor_access::queue(executor);
    std::unique_ptr<stream_operation> self(
        new stream_operation(queue, stream, meaning, std::move(handler)));
    self->keep_handlers_executor(executor);
    auto slot = net::get_associated_cancellation_slot(self->handler_);
    if (slot.is_connected()) {
      // Every kind is honoured: a cancelled read has lost nothing, and a write gives its count.
      slot.assign([pending = self.get()](net::cancellation_type kind) {
        if (kind != net::cancellation_type::none) pending->cancel();
      });
    }
    frame& task = task_access::release(call, &self->count_);
    if (queue.start_operation(*self, task)) {
      static_cast<void>(self.release());  // `finish` has it now.
    } else {
      task.discard();
      if (slot.is_connected()) slot.clear();
    }
  }

 private:
  stream_operation(handler_queue& queue, const stream_state* stream, stream_result meaning,
                   Handler handler)
      : operation(queue, stream),
        handler_(std::move(handler)),
        meaning_(meaning),
        was_open_(stream != nullptr && !stream->is_closed()) {
    run = &finish;
  }

  void keep_handlers_executor(const asio_executor& streams) {
    const handler_executor handlers = net::get_associated_executor(handler_, streams);
    if constexpr (std::is_same_v<handler_executor, asio_executor>) {
      if (asio_executor_access::queue(handlers) == asio_executor_access::queue(streams)) return;
    }
    elsewhere_.emplace(handlers);
  }

  static void finish(work& item) noexcept {
    std::unique_ptr<stream_operation> self(static_cast<stream_operation*>(&item));
    const boost::system::error_code error = self->outcome();
    const std::optional<net::executor_work_guard<handler_executor>> elsewhere =
        std::move(self->elsewhere_);
    // It lives until then, since the slot is used on the handler's executor.
    auto upcall = [self = std::move(self), error]() mutable {
      call_handler(std::move(self), error);
    };
    if (!elsewhere.has_value()) {
      call_or_report(upcall);
      return;
    }
    call_or_report([&] { net::dispatch(elsewhere->get_executor(), std::move(upcall)); });
  }

  boost::system::error_code outcome() noexcept {
    if (ended_.ok()) {
      if (meaning_ == stream_result::count_or_end && count_ == 0) return net::error::eof;
      return {};
    }
    const status failed = std::move(ended_);
    count_ = progress_of(failed);
    const boost::system::error_code error = asio_error_of(failed);
    if (was_open_ && error == net::error::bad_descriptor) return net::error::operation_aborted;
    return error;
  }

  static void call_handler(std::unique_ptr<stream_operation> self,
                           boost::system::error_code error) {
    auto slot = net::get_associated_cancellation_slot(self->handler_);
    if (slot.is_connected()) slot.clear();
    Handler handler = std::move(self->handler_);
    [[maybe_unused]] const std::size_t count = self->count_;
    self.reset();
    if constexpr (TakesCount) {
      std::move(handler)(error, count);
    } else {
      std::move(handler)(error);
    }
  }

  Handler handler_;
  /// Empty if the handler runs on the stream's own executor.
  std::optional<net::executor_work_guard<handler_executor>> elsewhere_;
  std::size_t count_ = 0;
  stream_result meaning_;
  bool was_open_;
};

}  // namespace weft::detail
