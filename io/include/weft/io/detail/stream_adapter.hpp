#pragma once

// A user's stream as a `stream_state`.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <type_traits>
#include <utility>

#include <weft/coro/task.hpp>
#include <weft/io/byte_stream.hpp>
#include <weft/io/detail/call_and_await.hpp>
#include <weft/io/detail/stream_state.hpp>

namespace weft::detail {

/// Closing cancels the pending calls, which is the one way to end them that every type has.
class stream_adapter_base : public stream_state {
 public:
  [[nodiscard]] std::string name() const final;
  task<std::size_t> read(std::span<std::byte> room) final;
  task<std::size_t> write(std::span<iovec> pieces) final;
  task<> shutdown_write() final;

 private:
  // Each gives an empty task if the type has no such member.
  virtual task<std::size_t> call_read_some(io::mutable_buffer buffer) = 0;
  virtual task<std::size_t> call_write_some(io::const_buffer buffer) = 0;
  virtual task<> call_shutdown_write() = 0;

  void abort_pending() noexcept final { closing_.request_stop(); }
  template <class T>
  task<T> until_closed(task<T> call, const char* member);

  std::stop_source closing_;
  /// A write has failed with bytes taken, as around TLS, and so an empty one has work to do.
  /// Guarded by the writing side.
  bool is_behind_ = false;
};

/// `Stream` is a reference if it is borrowed.
template <class Stream>
class stream_adapter final : public stream_adapter_base {
  using stream_type = std::remove_reference_t<Stream>;

 public:
  explicit stream_adapter(Stream&& stream) {
    if constexpr (std::is_reference_v<Stream>) {
      stream_ = std::addressof(stream);
    } else {
      stream_.emplace(std::move(stream));
    }
  }

 private:
  task<std::size_t> call_read_some([[maybe_unused]] io::mutable_buffer buffer) override {
    if constexpr (io::readable_stream<stream_type>) {
      return call_and_await<std::size_t>(
          [this, buffer]() mutable { return stream_->read_some(buffer); });
    }
    return {};
  }

  task<std::size_t> call_write_some([[maybe_unused]] io::const_buffer buffer) override {
    if constexpr (io::writable_stream<stream_type>) {
      return call_and_await<std::size_t>(
          [this, buffer]() mutable { return stream_->write_some(buffer); });
    }
    return {};
  }

  task<> call_shutdown_write() override {
    if constexpr (requires { stream_->shutdown_write(); }) {
      return call_and_await([this] { return stream_->shutdown_write(); });
    }
    return {};
  }

  void dispose() noexcept override {
    if constexpr (!std::is_reference_v<Stream>) stream_.reset();
  }

  task<> finish_close() override {
    status ended;
    if constexpr (requires { stream_->close(); }) {
      const auto call = [this] { return stream_->close(); };
      ended = co_await try_await(call_and_await(call));
    }
    dispose();
    co_await propagate(ended);
  }

  std::conditional_t<std::is_reference_v<Stream>, stream_type*, std::optional<stream_type>> stream_;
};

}  // namespace weft::detail
