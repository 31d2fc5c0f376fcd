#pragma once

#include <boost/asio/async_result.hpp>
#include <boost/asio/buffer.hpp>
#include <boost/beast/core/role.hpp>

#include <cstddef>
#include <span>
#include <utility>

#include <weft/asio/detail/stream_calls.hpp>
#include <weft/asio/detail/stream_operation.hpp>
#include <weft/asio/executor.hpp>
#include <weft/io/any_stream.hpp>

namespace weft {

/// Any weft stream as Asio's AsyncReadStream and AsyncWriteStream, and so as the next layer of
/// Beast's HTTP and WebSocket. As with `any_stream`, an rvalue is moved in and an lvalue borrowed.
///
/// One read and one write may be pending at once. Their buffers must live until their handlers are
/// called. The end of the stream is `asio::error::eof`.
///
/// Resumes on: the handler's executor, by default `get_executor()`, and never inside the call.
/// Cancellation: the handler's slot, `close` and the destructor give `operation_aborted`, unless
/// the operation has succeeded. A read loses nothing, and a write gives the count that it took.
/// Shutdown: see `asio_executor`.
class asio_stream {
  using error_code = boost::system::error_code;
  using stream_result = detail::stream_result;

 public:
  using executor_type = asio_executor;

  /// On `asio_executor::current()`.
  explicit asio_stream(io::any_stream stream)
      : asio_stream(asio_executor::current(), std::move(stream)) {}
  asio_stream(asio_executor executor, io::any_stream stream) noexcept
      : executor_(std::move(executor)), stream_(std::move(stream)) {}

  asio_stream(asio_stream&& other) noexcept = default;
  asio_stream& operator=(asio_stream&& other) noexcept {
    asio_stream taken(std::move(other));
    std::swap(executor_, taken.executor_);
    std::swap(stream_, taken.stream_);
    return *this;
  }
  ~asio_stream() {
    if (state() != nullptr) {
      detail::asio_executor_access::queue(executor_)->cancel_operations(state().get());
    }
  }

  [[nodiscard]] executor_type get_executor() const noexcept { return executor_; }

  /// For weft's own calls, such as `shutdown_write`.
  [[nodiscard]] io::any_stream& stream() noexcept { return stream_; }

  /// Closes the stream, even a borrowed one, without waiting.
  void close() noexcept {
    if (state() != nullptr) state()->stream_state::release();  // TLS might put it off.
  }

  template <class Buffers, boost::asio::completion_token_for<void(error_code, std::size_t)> Token>
    requires boost::asio::is_mutable_buffer_sequence<Buffers>::value
  auto async_read_some(const Buffers& buffers, Token&& token) {
    return boost::asio::async_initiate<Token, void(error_code, std::size_t)>(
        initiation(*this), token, detail::first_room(buffers));
  }

  /// The buffers go out together, on a socket in one system call.
  template <class Buffers, boost::asio::completion_token_for<void(error_code, std::size_t)> Token>
    requires boost::asio::is_const_buffer_sequence<Buffers>::value
  auto async_write_some(const Buffers& buffers, Token&& token) {
    return boost::asio::async_initiate<Token, void(error_code, std::size_t)>(
        initiation(*this), token, detail::gather(buffers));
  }

  // Beast finds these two by their arguments.

  friend void beast_close_socket(asio_stream& self) noexcept { self.close(); }

  template <boost::asio::completion_token_for<void(error_code)> Token>
  friend auto async_teardown(boost::beast::role_type role, asio_stream& self, Token&& token) {
    return boost::asio::async_initiate<Token, void(error_code)>(initiation(self), token, role);
  }

 private:
  class initiation {
   public:
    using executor_type = asio_executor;

    explicit initiation(asio_stream& self) noexcept : self_(&self) {}
    [[nodiscard]] executor_type get_executor() const noexcept { return self_->executor_; }

    template <class Handler>
    void operator()(Handler handler, std::span<std::byte> room) const {
      task<std::size_t> call = self_->stream_.read_some(room);
      start(std::move(call), room.empty() ? stream_result::count : stream_result::count_or_end,
            std::move(handler));
    }

    template <class Handler>
    void operator()(Handler handler, detail::gathered_pieces pieces) const {
      start(detail::write_gathered(self_->state(), std::move(pieces)), stream_result::count,
            std::move(handler));
    }

    template <class Handler>
    void operator()(Handler handler, boost::beast::role_type role) const {
      start<false>(detail::tear_down(self_->stream_, role == boost::beast::role_type::server),
                   stream_result::count, std::move(handler));
    }

   private:
    template <bool TakesCount = true, class Handler>
    void start(task<std::size_t> call, stream_result meaning, Handler handler) const {
      detail::stream_operation<Handler, TakesCount>::start(
          self_->executor_, self_->state().get(), std::move(call), meaning, std::move(handler));
    }

    asio_stream* self_;
  };

  [[nodiscard]] const detail::shared_stream& state() const noexcept {
    return detail::stream_access::state(stream_);
  }

  asio_executor executor_;
  io::any_stream stream_;
};

}  // namespace weft
