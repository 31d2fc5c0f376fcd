#include <algorithm>
#include <cstring>
#include <utility>

#include <weft/coro/detail/checks.hpp>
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

void buffered_reader::require_within_limit(const detail::transfer& reading,
                                           std::size_t length) const {
  if (length <= max_line_length_) return;
  reading.fail(errc::line_too_long, 0,
               "(max_line_length is " + std::to_string(max_line_length_) + ")");
}

/// Consumes `size` bytes, and gives them without their line ending.
std::string buffered_reader::take_line(const detail::transfer& reading, std::size_t size) {
  std::string_view text = unread().substr(0, size);
  if (text.ends_with('\n')) text.remove_suffix(text.ends_with("\r\n") ? 2 : 1);
  require_within_limit(reading, text.size());
  std::string line(text);
  begin_ += size;
  return line;
}

task<std::optional<std::string>> buffered_reader::read_line() {
  detail::transfer reading(source_, "read_line", detail::sides::reading);
  for (std::size_t searched = 0;;) {
    const std::size_t newline = unread().find('\n', searched);
    if (newline != std::string_view::npos) co_return take_line(reading, newline + 1);
    searched = unread().size();
    require_within_limit(reading, unread().ends_with('\r') ? searched - 1 : searched);

    const int result = co_await reading.read(make_room());
    const std::size_t count = reading.record(result, 0);
    if (count == 0 && searched == 0) co_return std::nullopt;
    if (count == 0) co_return take_line(reading, searched);
    end_ += count;
  }
}

task<std::size_t> buffered_reader::read_step(detail::transfer& reading, std::span<std::byte> room,
                                             std::size_t progress) {
  if (unread().empty()) {
    const bool is_direct = room.size() >= first_buffer_size;  // A copy would save no call.
    const std::span<std::byte> target = is_direct ? room : make_room();
    const int result = co_await reading.read(target);
    const std::size_t count = reading.record(result, progress);
    if (is_direct) co_return count;
    end_ += count;
  }
  const std::size_t count = unread().copy(reinterpret_cast<char*>(room.data()), room.size());
  begin_ += count;
  co_return count;
}

task<std::size_t> buffered_reader::read_some(mutable_buffer buffer) {
  detail::transfer reading(source_, "read", detail::sides::reading);
  if (buffer.bytes().empty()) co_return 0;
  co_return co_await read_step(reading, buffer.bytes(), 0);
}

task<> buffered_reader::read_exactly(mutable_buffer buffer) {
  detail::transfer reading(source_, "read", detail::sides::reading);
  const std::span<std::byte> room = buffer.bytes();
  for (std::size_t progress = 0; progress < room.size();) {
    const std::size_t count = co_await read_step(reading, room.subspan(progress), progress);
    if (count == 0) reading.fail(errc::end_of_stream, progress);
    progress += count;
  }
}

}  // namespace weft::io
