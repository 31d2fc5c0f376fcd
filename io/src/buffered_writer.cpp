#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include <weft/coro/detail/checks.hpp>
#include <weft/coro/yield.hpp>
#include <weft/detail/poller.hpp>
#include <weft/io/buffered_writer.hpp>
#include <weft/io/detail/pieces.hpp>
#include <weft/io/detail/write_out.hpp>

#include "system.hpp"

namespace weft::detail {

class write_buffer final : public stream_state {
 public:
  write_buffer(io::any_stream sink, std::size_t capacity) noexcept
      : given_(std::move(sink)), capacity_(capacity) {}

  [[nodiscard]] std::string name() const override { return sink_.name(); }

  task<std::size_t> write(std::span<iovec> pieces) override {
    const std::size_t size = size_of(pieces);
    if (bytes_.size() + size < capacity_) {
      co_await cancellation_point();
    } else {
      status flushed = co_await try_await(flush());
      co_await propagate(flushed);
    }
    if (size >= capacity_) {
      const shared_stream& sink = stream_access::state(sink_);
      stream_use writing(sink, "write", sides::writing);
      co_await propagate(writing.begin());
      status_or<std::size_t> ended = co_await try_await(sink->write(pieces));
      co_return co_await propagate(ended);
    }
    bytes_.reserve(capacity_);
    for (const iovec& each : pieces) bytes_.append(static_cast<char*>(each.iov_base), each.iov_len);
    has_failed_ = false;
    co_return size;
  }

  /// During a use of the writing side.
  task<> flush() {
    const bool had_bytes = !bytes_.empty() || is_interrupted_;
    status ended = co_await try_await(write_out(bytes_, sink_));
    is_interrupted_ = had_bytes && ended.is_cancelled();
    has_failed_ = !ended.ok() && !ended.is_cancelled();
    co_await propagate(ended);
  }

  [[nodiscard]] std::size_t size() const noexcept { return bytes_.size(); }
  void clear() noexcept {
    bytes_.clear();
    is_interrupted_ = false;
  }

 private:
  // `buffered_writer` offers neither.
  task<std::size_t> read(std::span<std::byte> /*room*/) override { return {}; }
  task<> shutdown_write() override { return {}; }

  void abort_pending() noexcept override { given_ = {}; }

  void dispose() noexcept override {
    if (has_failed_ || (bytes_.empty() && !is_interrupted_)) return;
    const status loss = status::of([&] {
      const std::string lost = bytes_.empty()
                                   ? "ended in the middle of a flush"
                                   : "dropped " + std::to_string(bytes_.size()) + " bytes";
      return std::runtime_error(describe_call("buffered_writer on", name(), lost) +
                                ". Await flush(), or call discard(), before it ends.");
    });
    report_io_error(loss.error());
  }

  io::any_stream given_;         // It may own the stream,
  io::any_stream sink_{given_};  // which this borrows, for calls that outlast the writer.
  std::size_t capacity_;
  std::string bytes_;
  bool has_failed_ = false;
  bool is_interrupted_ = false;  // A stream such as TLS may have taken bytes and not sent them.
};

namespace {

/// Null after a move.
write_buffer* buffer_of(const io::any_stream& buffering) noexcept {
  return static_cast<write_buffer*>(stream_access::state(buffering).get());
}

task<> flush_buffer(shared_stream state) {
  stream_use writing(state, "flush", sides::writing);
  status ended = writing.begin();
  if (!ended.ok()) co_await cancellation_point();
  if (ended.ok()) ended = co_await try_await(static_cast<write_buffer&>(*state).flush());
  co_await propagate(ended);
}

}  // namespace
}  // namespace weft::detail

namespace weft::io {

buffered_writer::buffered_writer(any_stream sink, buffered_writer_options options)
    : buffering_(detail::stream_access::make<any_stream>(std::make_shared<detail::write_buffer>(
          std::move(sink),
          static_cast<std::size_t>(detail::above_zero(options.capacity, "capacity"))))) {}

task<std::size_t> buffered_writer::write_some(const_buffer buffer) {
  return buffering_.write_some(buffer);
}

task<> buffered_writer::write_all(const_buffer buffer) { return buffering_.write_all(buffer); }

task<> buffered_writer::write_all(std::span<const const_buffer> buffers) {
  return buffering_.write_all(buffers);
}

task<> buffered_writer::flush() {
  return detail::flush_buffer(detail::stream_access::state(buffering_));
}

std::size_t buffered_writer::unflushed() const noexcept {
  const detail::write_buffer* const buffer = detail::buffer_of(buffering_);
  return buffer != nullptr ? buffer->size() : 0;
}

void buffered_writer::discard() noexcept {
  if (detail::write_buffer* const buffer = detail::buffer_of(buffering_)) buffer->clear();
}

}  // namespace weft::io
