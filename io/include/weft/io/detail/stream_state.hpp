#pragma once

// What a stream shares with its tasks, be it a descriptor, a TLS connection or a user's type.
//
//   H1. A task keeps this object alive from the call that made it. It keeps the stream open only
//       while it runs, by a *use*. The owner has one use of its own, until it closes the stream.
//   H2. Closing refuses new uses and aborts the pending operations. What lies below is disposed of
//       when the last use ends, so a descriptor's number is never recycled under an operation.
//   H3. A use may also claim the reading or the writing side, which one use has at a time.

#include <sys/uio.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

#include <weft/coro/event.hpp>
#include <weft/coro/task.hpp>

namespace weft::detail {

class stream_state;

/// Null in a stream that is empty.
using shared_stream = std::shared_ptr<stream_state>;

/// What a use claims (H3).
enum class sides : std::uint8_t { none = 0, reading = 1, writing = 2, both = 3 };

class stream_state {
 public:
  stream_state(const stream_state&) = delete;
  stream_state& operator=(const stream_state&) = delete;
  virtual ~stream_state() = default;

  /// What errors call it.
  [[nodiscard]] virtual std::string name() const = 0;

  // These three need a use that has the side. Each is a cancellation point.

  /// `room` is not empty.
  virtual task<std::size_t> read(std::span<std::byte> room) = 0;
  /// No piece is empty, but the list may be: that sends what an interrupted write has left over. A
  /// failure's `progress_of` counts as written.
  virtual task<std::size_t> write(std::span<iovec> pieces) = 0;
  virtual task<> shutdown_write() = 0;

  [[nodiscard]] bool is_closed() const noexcept {
    // Relaxed: whoever acts on it holds a lock that `abort_pending` takes, or was aborted by that.
    return (word_.load(std::memory_order_relaxed) & closed) != 0;
  }

  /// For a use that waits for something else, where `abort_pending` cannot reach it.
  [[nodiscard]] auto wait_for_close() noexcept { return close_begun_.wait(); }

  /// What a transfer in `direction` must claim.
  [[nodiscard]] sides sides_for(sides direction) const noexcept {
    return has_one_position_ ? sides::both : direction;
  }

  /// Closes without waiting.
  virtual void release() noexcept;
  /// `handle::close`. The state may be null.
  static task<> close(shared_stream state);

 protected:
  /// A file has one position, for both reading and writing.
  explicit stream_state(bool has_one_position = false) noexcept
      : has_one_position_(has_one_position) {}

  /// Whether a call is pending. Relaxed: a hint, since one may begin at any time.
  [[nodiscard]] bool is_in_use() const noexcept {
    return word_.load(std::memory_order_relaxed) >= 2 * one_use;
  }

  /// True for the first caller, who must then end the owner's use.
  bool begin_close() noexcept;
  void end_use(sides claimed) noexcept;

 private:
  friend class stream_use;

  // `word_`, above the `sides`.
  static constexpr std::uint32_t closed = 4, one_use = 8;

  /// What `close` does while the stream is still open. It may be an empty task.
  virtual task<> prepare_close() { return {}; }
  virtual void abort_pending() noexcept = 0;
  /// After the last use of a stream that was released.
  virtual void dispose() noexcept = 0;
  /// The same for one that `close` waits for.
  virtual task<> finish_close();

  std::atomic<std::uint32_t> word_{one_use};
  bool has_one_position_;
  event close_begun_;
  event* unused_ = nullptr;  // Set by a `close` that waits.
};

/// One use (H1), for the length of one public call, and the errors of that call.
class stream_use {
 public:
  /// `state` may be null. The failures of a transfer are `transfer_error`s.
  stream_use(stream_state* state, const char* call, sides claimed, bool is_transfer) noexcept
      : state_(state), call_(call), claimed_(claimed), is_transfer_(is_transfer) {}
  /// For a transfer in `direction`.
  stream_use(const shared_stream& state, const char* call, sides direction) noexcept
      : stream_use(state.get(), call, state ? state->sides_for(direction) : direction, true) {}
  stream_use(const stream_use&) = delete;
  stream_use& operator=(const stream_use&) = delete;
  ~stream_use() {
    if (has_begun_) state_->end_use(claimed_);
  }

  /// Fails if the stream is not open, or a side is taken.
  status begin() noexcept;

  status failure(std::error_code code, std::size_t progress = 0,
                 std::string_view remark = {}) const noexcept;
  status cancellation(std::size_t progress) const noexcept;
  status closed_error(std::size_t progress = 0) const noexcept;
  /// `failed`, but saying that the call got as far as `progress`, if its type can say so.
  status with_progress(status failed, std::size_t progress) const noexcept;

 protected:
  stream_state* state_;
  const char* call_;

 private:
  status taken_error(std::uint32_t taken) const noexcept;

  sides claimed_;
  bool is_transfer_;
  bool has_begun_ = false;
};

/// The `bytes_transferred()` of a failure, or zero.
std::size_t progress_of(const status& failed) noexcept;

}  // namespace weft::detail
