#pragma once

// What a handle shares with its tasks: a `stream_state` over a file descriptor.
//
// An open file description that weft did not create is *foreign*. Others may be using it, so its
// flags are theirs, and its offset is shared with them.

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <system_error>
#include <variant>

#include <weft/coro/detail/futex_mutex.hpp>
#include <weft/io/detail/stream_state.hpp>
#include <weft/io/endpoint.hpp>
#include <weft/io/handle.hpp>

#include "reactor/operation.hpp"
#include "system.hpp"

namespace weft::detail {

/// How it is read and written. A `pipe` is all that is polled and no socket of ours.
enum class descriptor_kind : std::uint8_t { socket, pipe, file };

/// What errors name: a path, or an address that is put into words only then.
using descriptor_label = std::variant<std::string, io::endpoint>;

class descriptor_state final : public stream_state {
 public:
  /// Owns `fd` from here on.
  descriptor_state(int fd, descriptor_kind kind, descriptor_label label, bool is_foreign) noexcept
      : stream_state(kind == descriptor_kind::file),
        fd_(fd),
        kind_(kind),
        is_foreign_(is_foreign),
        label_(std::move(label)) {}

  /// For a description that weft has created. Closes `fd` if it throws.
  static shared_descriptor share(unique_fd fd, descriptor_kind kind, descriptor_label label);
  /// For a foreign one. Leaves `fd` as it is if it throws.
  static shared_descriptor adopt(int fd, descriptor_kind kind, descriptor_label label);

  /// Valid during a use.
  [[nodiscard]] int fd() const noexcept { return number_; }
  [[nodiscard]] descriptor_kind kind() const noexcept { return kind_; }
  [[nodiscard]] bool is_foreign() const noexcept { return is_foreign_; }
  [[nodiscard]] const descriptor_label& label() const noexcept { return label_; }
  [[nodiscard]] std::string name() const override;

  task<std::size_t> read(std::span<std::byte> room) override;
  task<std::size_t> write(std::span<iovec> pieces) override;
  task<> shutdown_write() override;

  /// `release` for a socket, dropping what it has not sent.
  void release_with_reset() noexcept;

  /// Lets `close` find the operation. False if it is too late for that.
  bool add(io_operation& starting) noexcept;
  void remove(io_operation& ended) noexcept;

  /// During a use of a pipe of our own.
  void make_non_blocking() noexcept;
  /// During a use of a foreign listener, under `foreign_flags_lock`. `accept` has no flag for one
  /// call, and processes that share a listener would undo each other's brief changes.
  void make_non_blocking_until_closed() noexcept;

  // Guarded by the reading side.
  bool was_emptied = false;

 private:
  void abort_pending() noexcept override;
  void dispose() noexcept override { give_up_fd(); }
  task<> finish_close() override;

  void set_and_note_non_blocking() noexcept;
  /// After the last use. The descriptor is closed with the result.
  unique_fd give_up_fd() noexcept;

  unique_fd fd_;
  int number_ = fd_.get();  // Never changes, so it can be read while another thread closes.
  descriptor_kind kind_;
  bool is_foreign_;
  /// The process that has set O_NONBLOCK, if any. Relaxed: the end of the use publishes it.
  std::atomic<pid_t> made_non_blocking_by_{0};
  futex_mutex lock_;
  intrusive_list<io_operation, in_descriptor> pending_;  // Guarded by `lock_`.
  descriptor_label label_;
};

/// A `stream_use` that makes system calls. It needs `begin` to have succeeded, or another use.
class descriptor_use : public stream_use {
 public:
  /// `state` may be null.
  descriptor_use(descriptor_state* state, const char* call, sides claimed = sides::none,
                 bool is_transfer = false) noexcept
      : stream_use(state, call, claimed, is_transfer) {}

  [[nodiscard]] descriptor_state& state() const noexcept {
    return static_cast<descriptor_state&>(*state_);
  }
  [[nodiscard]] int fd() const noexcept { return state().fd(); }

  [[nodiscard]] io_request request(opcode code, void* data = nullptr) const noexcept {
    return {.code = code, .fd = fd(), .name = call_, .descriptor = &state(), .data = data};
  }

  /// The failure that an operation's `result` stands for, if it is negative.
  status check(int result, std::size_t progress = 0) const noexcept {
    return result < 0 ? failure_of(result, progress) : status();
  }

  /// Whether `result` comes from a stop request, and not from `close`.
  [[nodiscard]] bool is_cancellation(int result) const noexcept {
    return result == -ECANCELED && (!state_->is_closed() || stop_requested());
  }

 private:
  status failure_of(int result, std::size_t progress) const noexcept;
};

/// For a call that does not wait: `system_call(fd)` during a use. Throws if either fails.
template <std::invocable<int> SystemCall>
void call_on(const shared_descriptor& state, const char* call, SystemCall system_call) {
  descriptor_use use(state.get(), call);
  use.begin().throw_if_failed();
  use.check(result_of(system_call(use.fd()))).throw_if_failed();
}

}  // namespace weft::detail
