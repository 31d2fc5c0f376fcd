#include <algorithm>
#include <cerrno>
#include <deque>
#include <memory>
#include <string>
#include <utility>

#include <weft/coro/detail/checks.hpp>
#include <weft/coro/detail/countdown.hpp>
#include <weft/coro/detail/futex_mutex.hpp>
#include <weft/coro/yield.hpp>
#include <weft/io/detail/pieces.hpp>
#include <weft/io/memory_stream.hpp>

#include "system.hpp"

namespace weft::detail {

/// One direction, with one reader and one writer. Results are counts or a negative `errno`.
class memory_pipe {
 public:
  /// After -EAGAIN, await `readable`.
  std::int64_t try_read(std::span<std::byte> room) noexcept {
    const lock_guard lock(lock_);
    if (refusal_ != 0) return refusal_;
    if (bytes_.empty()) return has_ended_ ? 0 : block(readable);
    const auto count = std::min(std::ssize(room), std::ssize(bytes_));
    std::copy_n(bytes_.begin(), count, room.begin());
    bytes_.erase(bytes_.begin(), bytes_.begin() + count);
    writable.subtract(1);
    return count;
  }

  /// After -EAGAIN, await `writable`.
  std::int64_t try_write(std::span<const std::byte> bytes, std::int64_t capacity) {
    const lock_guard lock(lock_);
    if (refusal_ != 0) return refusal_;
    if (has_ended_) return -EPIPE;
    const auto count = std::min(std::ssize(bytes), capacity - std::ssize(bytes_));
    if (count == 0) return block(writable);
    bytes_.insert(bytes_.end(), bytes.begin(), bytes.begin() + count);
    readable.subtract(1);
    return count;
  }

  /// Takes no more. With a `refusal`, reads and writes get that from now on.
  void end(int refusal = 0) noexcept {
    const lock_guard lock(lock_);
    has_ended_ = true;
    if (refusal_ == 0) refusal_ = refusal;
    readable.subtract(1);
    writable.subtract(1);
  }

  // Events with a name for the task dump. They change under `lock_`, so no wake-up is missed.
  countdown readable{"read", 1};
  countdown writable{"write", 1};

 private:
  static int block(countdown& until) noexcept {
    until.reset(1);
    return -EAGAIN;
  }

  futex_mutex lock_;
  std::deque<std::byte> bytes_;
  bool has_ended_ = false;
  int refusal_ = 0;
};

class memory_end final : public stream_state {
 public:
  memory_end(std::shared_ptr<memory_pipe> in, std::shared_ptr<memory_pipe> out,
             io::memory_stream_options options) noexcept
      : in_(std::move(in)), out_(std::move(out)), options_(options) {}

  [[nodiscard]] std::string name() const override { return "a memory stream"; }

  task<std::size_t> read(std::span<std::byte> room) override {
    room = room.first(std::min(room.size(), static_cast<std::size_t>(options_.max_read_size)));
    return transfer_when(in_->readable, "read", [this, room] { return in_->try_read(room); });
  }

  task<std::size_t> write(std::span<iovec> pieces) override {
    return transfer_when(out_->writable, "write", [this, pieces] {
      return pieces.empty() ? 0 : out_->try_write(bytes_of(pieces.front()), options_.capacity);
    });
  }

  task<> shutdown_write() override {
    co_await cancellation_point();
    out_->end();
  }

  void release_with_reset() noexcept {
    if (is_closed()) return;
    in_->end(-ECONNRESET);
    out_->end(-ECONNRESET);
    release();
  }

 private:
  template <class Attempt>
  task<std::size_t> transfer_when(countdown& ready, const char* call, Attempt attempt) {
    co_await cancellation_point();
    const stream_use errors(this, call, sides::none, true);
    for (;;) {
      const std::int64_t result = attempt();
      if (result >= 0) co_return static_cast<std::size_t>(result);
      if (is_closed()) co_await propagate(errors.closed_error());
      if (result != -EAGAIN) co_await propagate(errors.failure(code_of(static_cast<int>(result))));
      status woken = co_await try_await(ready.wait());
      co_await propagate(woken);
    }
  }

  void abort_pending() noexcept override {
    in_->end(-EPIPE);
    out_->end();
  }
  void dispose() noexcept override {}

  std::shared_ptr<memory_pipe> in_;
  std::shared_ptr<memory_pipe> out_;
  io::memory_stream_options options_;
};

}  // namespace weft::detail

namespace weft::io {

std::pair<memory_stream, memory_stream> memory_stream::pair(memory_stream_options options) {
  detail::above_zero(options.capacity, "capacity");
  detail::above_zero(options.max_read_size, "max_read_size");
  const auto there = std::make_shared<detail::memory_pipe>();
  const auto back = std::make_shared<detail::memory_pipe>();
  const auto make_end = [&](const auto& in, const auto& out) {
    return detail::stream_access::make<memory_stream>(
        std::make_shared<detail::memory_end>(in, out, options));
  };
  return {make_end(back, there), make_end(there, back)};
}

void memory_stream::abort() noexcept {
  // Another kind of stream can be assigned to it through its base.
  auto* const end = dynamic_cast<detail::memory_end*>(detail::stream_access::state(*this).get());
  if (end != nullptr) end->release_with_reset();
}

}  // namespace weft::io
