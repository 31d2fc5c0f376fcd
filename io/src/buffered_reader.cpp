#include <algorithm>
#include <cstring>
#include <type_traits>
#include <utility>

#include <weft/coro/detail/checks.hpp>
#include <weft/coro/yield.hpp>
#include <weft/io/buffered_reader.hpp>
#include <weft/io/errors.hpp>

#include "transfer.hpp"

namespace weft::io {
namespace {

constexpr std::size_t first_buffer_size = 4096;

}  // namespace

buffered_reader::buffered_reader(stream& source, buffered_reader_options options)
    : source_(detail::handle_access::state(source)),
      max_line_length_(static_cast<std::size_t>(
          detail::above_zero(options.max_line_length, "max_line_length"))) {}

buffered_reader::buffered_reader(buffered_reader&& other) noexcept { *this = std::move(other); }

buffered_reader& buffered_reader::operator=(buffered_reader&& other) noexcept {
  source_ = std::exchange(other.source_, nullptr);
  max_line_length_ = other.max_line_length_;
  storage_ = std::exchange(other.storage_, {});
  begin_ = std::exchange(other.begin_, 0);
  end_ = std::exchange(other.end_, 0);
  return *this;
}

std::string_view buffered_reader::unread() const noexcept {
  return {storage_.data() + begin_, end_ - begin_};
}

std::span<std::byte> buffered_reader::make_room() {
  if (begin_ != 0) {
    std::memmove(storage_.data(), storage_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
  }
  if (end_ == storage_.size()) {
    // The longest line, with its ending, is all that it ever has to hold.
    storage_.resize(std::max(first_buffer_size, std::min(2 * end_, max_line_length_ + 2)));
  }
  return std::as_writable_bytes(std::span(storage_)).subspan(end_);
}

detail::status buffered_reader::check_length(const detail::transfer& reading,
                                             std::size_t length) const {
  if (length <= max_line_length_) return {};
  return reading.failure(errc::line_too_long, 0,
                         "(max_line_length is " + std::to_string(max_line_length_) + ")");
}

task<std::optional<std::string>> buffered_reader::read_line() {
  co_await detail::cancellation_point();
  detail::transfer reading(source_.get(), "read_line", detail::sides::reading);
  co_await detail::propagate(reading.begin());
  std::size_t size = 0;  // Of what was searched, and in the end of the line with its ending.
  for (;;) {
    if (const std::size_t newline = unread().find('\n', size); newline != std::string_view::npos) {
      size = newline + 1;
      break;
    }
    size = unread().size();
    co_await detail::propagate(check_length(reading, unread().ends_with('\r') ? size - 1 : size));

    const int result = co_await detail::io_call(reading.read(make_room()));
    co_await detail::propagate(reading.check(result));
    if (result == 0) break;
    end_ += reading.record(result);
  }
  if (size == 0) co_return std::nullopt;

  std::string_view text = unread().substr(0, size);
  if (text.ends_with('\n')) text.remove_suffix(text.ends_with("\r\n") ? 2 : 1);
  co_await detail::propagate(check_length(reading, text.size()));
  std::string line(text);
  begin_ += size;
  co_return line;
}

template <class Result>
task<Result> buffered_reader::read(std::span<std::byte> room) {
  constexpr bool fills = std::is_void_v<Result>;
  co_await detail::cancellation_point();
  detail::transfer reading(source_.get(), "read", detail::sides::reading);
  co_await detail::propagate(reading.begin());
  std::size_t progress = 0;
  while (progress < room.size() && (fills || progress == 0)) {
    const std::span<std::byte> rest = room.subspan(progress);
    if (!unread().empty()) {
      const std::size_t count = unread().copy(reinterpret_cast<char*>(rest.data()), rest.size());
      begin_ += count;
      progress += count;
      continue;
    }
    const bool is_direct = rest.size() >= first_buffer_size;  // A copy would save no call.
    const std::span<std::byte> target = is_direct ? rest : make_room();
    const int result = co_await detail::io_call(reading.read(target));
    co_await detail::propagate(reading.check(result, progress));
    if (result == 0) break;
    (is_direct ? progress : end_) += reading.record(result);
  }
  if constexpr (!fills) {
    co_return progress;
  } else if (progress < room.size()) {
    co_await detail::propagate(reading.failure(errc::end_of_stream, progress));
  }
}

task<std::size_t> buffered_reader::read_some(mutable_buffer buffer) {
  return read<std::size_t>(buffer.bytes());
}

task<> buffered_reader::read_exactly(mutable_buffer buffer) { return read<void>(buffer.bytes()); }

}  // namespace weft::io
