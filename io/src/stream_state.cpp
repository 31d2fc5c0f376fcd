#include <exception>
#include <stdexcept>
#include <typeinfo>
#include <utility>

#include <weft/coro/cancellation.hpp>
#include <weft/coro/yield.hpp>
#include <weft/io/detail/stream_state.hpp>
#include <weft/io/errors.hpp>

#include "system.hpp"

namespace weft::detail {
namespace {

/// Names its stream, since `on_error` may get it far from the call.
class cancelled_transfer final : public cancelled_error {
 public:
  cancelled_transfer(const std::string& call, std::size_t progress) : cancelled_error(progress) {
    std::runtime_error::operator=(
        std::runtime_error(call + ": cancelled after " + std::to_string(progress) + " bytes"));
  }
};

/// The words that `error` was made with, less what its constructors have added.
std::string call_in(const std::system_error& error, std::size_t progress) {
  std::string_view words = error.what();
  for (const std::string& added :
       {": " + error.code().message(), " after " + std::to_string(progress) + " bytes"}) {
    if (words.ends_with(added)) words.remove_suffix(added.size());
  }
  return std::string(words);
}

}  // namespace

bool stream_state::begin_close() noexcept {
  // Relaxed: `abort_pending` orders it with operations that start, and the end of our use with all
  // else.
  if ((word_.fetch_or(closed, std::memory_order_relaxed) & closed) != 0) return false;
  abort_pending();
  close_begun_.set();
  return true;
}

void stream_state::end_use(sides claimed) noexcept {
  const std::uint32_t share = one_use + static_cast<std::uint32_t>(claimed);
  // Release pairs with the next use of a side. Acquire pairs with every other use's end: they are
  // all done with the stream before it is disposed of.
  if (word_.fetch_sub(share, std::memory_order_acq_rel) != closed + share) return;
  if (unused_ != nullptr) {
    unused_->set();
  } else {
    dispose();
  }
}

void stream_state::release() noexcept {
  if (begin_close()) end_use(sides::none);
}

task<> stream_state::finish_close() {
  dispose();
  co_return;
}

task<> stream_state::close(shared_stream state) {
  // Made first, so that a lack of memory leaves the stream open and not half closed.
  task<> preparing = state != nullptr ? state->prepare_close() : task<>();
  task<> finishing = state != nullptr ? state->finish_close() : task<>();
  status prepared;
  if (preparing.valid()) prepared = co_await try_await(preparing);
  const bool is_first = state != nullptr && state->begin_close();
  {
    const cancel_scope uncancellable(link_kind::shield);
    if (is_first) {
      event unused;
      state->unused_ = &unused;
      state->end_use(sides::none);
      co_await unused.wait();
    } else {
      co_await cancellation_point();  // Only to take turns.
    }
  }
  status finished;
  if (is_first) finished = co_await try_await(finishing);
  co_await propagate(prepared);
  co_await propagate(finished);
}

status stream_use::begin() noexcept {
  if (state_ == nullptr) {
    return failure(code_of(-EBADF), 0, "on a handle that is empty or moved from");
  }
  const auto wanted = static_cast<std::uint32_t>(claimed_);
  std::uint32_t word = state_->word_.load(std::memory_order_relaxed);  // The exchange checks it.
  do {
    if ((word & stream_state::closed) != 0) return closed_error();
    if ((word & wanted) != 0) return taken_error(word & wanted);
    // Acquire pairs with end_use(): we see what the side's last holder wrote.
  } while (!state_->word_.compare_exchange_weak(word, word + stream_state::one_use + wanted,
                                                std::memory_order_acquire,
                                                std::memory_order_relaxed));
  has_begun_ = true;
  return {};
}

status stream_use::failure(std::error_code code, std::size_t progress,
                           std::string_view remark) const noexcept {
  const auto what = [&] {
    return describe_call(call_, state_ != nullptr ? state_->name() : "", remark);
  };
  if (is_transfer_) return status::of([&] { return io::transfer_error(code, what(), progress); });
  return status::of([&] { return std::system_error(code, what()); });
}

status stream_use::cancellation(std::size_t progress) const noexcept {
  if (progress == 0) return status::cancelled();
  return status::of(
      [&] { return cancelled_transfer(describe_call(call_, state_->name()), progress); });
}

status stream_use::closed_error(std::size_t progress) const noexcept {
  return failure(code_of(-EBADF), progress, "(closed on this side)");
}

status stream_use::with_progress(status failed, std::size_t progress) const noexcept {
  const std::size_t before = progress_of(failed);
  if (progress == before) return failed;
  if (failed.is_cancelled()) return cancellation(progress);
  try {
    std::rethrow_exception(failed.error());
  } catch (const timeout_error&) {
    return status::of([&] { return timeout_error(progress); });
  } catch (const std::system_error& error) {
    // A type of the user's own must stay what it is, to be caught.
    if (typeid(error) != typeid(io::transfer_error) && typeid(error) != typeid(std::system_error)) {
      return failed;
    }
    return status::of(
        [&] { return io::transfer_error(error.code(), call_in(error, before), progress); });
  } catch (...) {
    return failed;
  }
}

status stream_use::taken_error(std::uint32_t taken) const noexcept {
  const char* advice = "another task is writing to it. Let one task write, or share a weft::mutex.";
  if (state_->has_one_position_) {
    advice = "another task is using its position. Read and write at an offset instead.";
  } else if (taken == static_cast<std::uint32_t>(sides::reading)) {
    advice = "another task is reading from it. Let one task read, or share a weft::mutex.";
  }
  return status::of(
      [&] { return std::logic_error(describe_call(call_, state_->name()) + ": " + advice); });
}

std::size_t progress_of(const status& failed) noexcept {
  if (!failed.error()) return 0;
  try {
    std::rethrow_exception(failed.error());
  } catch (const io::transfer_error& error) {
    return error.bytes_transferred();
  } catch (const cancelled_error& error) {
    return error.bytes_transferred();
  } catch (const timeout_error& error) {
    return error.bytes_transferred();
  } catch (...) {
    return 0;
  }
}

}  // namespace weft::detail
