#include <algorithm>
#include <cstring>
#include <new>
#include <stdexcept>
#include <utility>

#include <weft/coro/detail/checks.hpp>
#include <weft/coro/yield.hpp>
#include <weft/io/buffered_reader.hpp>
#include <weft/io/errors.hpp>

namespace weft::io {
namespace {

constexpr std::size_t first_buffer_size = 4096;

/// Whether to read straight into `room`, since going through the buffer would save no call.
bool is_worth_a_call(std::span<std::byte> room) noexcept {
  return room.size() >= first_buffer_size;
}

std::size_t valid_limit(std::int64_t limit) {
  return static_cast<std::size_t>(detail::not_negative(limit, "the limit of a read"));
}

detail::status past_limit(const detail::stream_use& reading, std::size_t limit) {
  return reading.failure(errc::limit_exceeded, 0, "(the limit is " + std::to_string(limit) + ")");
}

/// The size of the longest end of `text` with which `delimiter` may yet turn out to begin.
std::size_t possible_start(std::string_view text, std::string_view delimiter) noexcept {
  std::size_t size = std::min(text.size(), delimiter.size() - 1);
  while (!text.ends_with(delimiter.substr(0, size))) --size;
  return size;
}

}  // namespace

buffered_reader::buffered_reader(stream& source, buffered_reader_options options)
    : buffered_reader(any_stream(source), options) {}

buffered_reader::buffered_reader(any_stream source, buffered_reader_options options)
    : source_(std::move(source)),
      max_line_length_(static_cast<std::size_t>(
          detail::above_zero(options.max_line_length, "max_line_length"))) {}

buffered_reader::buffered_reader(buffered_reader&& other) noexcept { *this = std::move(other); }

buffered_reader& buffered_reader::operator=(buffered_reader&& other) noexcept {
  source_ = std::move(other.source_);
  max_line_length_ = other.max_line_length_;
  storage_ = std::exchange(other.storage_, {});
  begin_ = std::exchange(other.begin_, 0);
  end_ = std::exchange(other.end_, 0);
  return *this;
}

std::string_view buffered_reader::unread() const noexcept {
  return {storage_.data() + begin_, end_ - begin_};
}

void buffered_reader::compact() noexcept {
  if (begin_ == 0) return;
  std::memmove(storage_.data(), storage_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
}

const detail::shared_stream& buffered_reader::source() const noexcept {
  return detail::stream_access::state(source_);
}

task<std::size_t> buffered_reader::fill(std::size_t wanted) {
  compact();
  if (end_ == storage_.size()) {
    storage_.resize(std::max(first_buffer_size, std::min(2 * end_, wanted)));
  }
  const std::span<std::byte> room = std::as_writable_bytes(std::span(storage_)).subspan(end_);
  detail::status_or<std::size_t> step = co_await detail::try_await(source()->read(room));
  const std::size_t count = co_await detail::propagate(step);
  end_ += count;
  co_return count;
}

detail::status buffered_reader::check_length(const detail::stream_use& reading,
                                             std::size_t length) const {
  if (length <= max_line_length_) return {};
  return reading.failure(errc::line_too_long, 0,
                         "(max_line_length is " + std::to_string(max_line_length_) + ")");
}

task<std::optional<std::string>> buffered_reader::read_line() {
  co_await detail::cancellation_point();
  detail::stream_use reading(source(), "read_line", detail::sides::reading);
  co_await detail::propagate(reading.begin());
  std::size_t size = 0;  // Of what was searched, and in the end of the line with its ending.
  for (;;) {
    if (const std::size_t newline = unread().find('\n', size); newline != std::string_view::npos) {
      size = newline + 1;
      break;
    }
    size = unread().size();
    co_await detail::propagate(check_length(reading, unread().ends_with('\r') ? size - 1 : size));

    detail::status_or<std::size_t> filled = co_await detail::try_await(fill(max_line_length_ + 2));
    const std::size_t count = co_await detail::propagate(filled);
    if (count == 0) break;
  }
  if (size == 0) co_return std::nullopt;

  std::string_view text = unread().substr(0, size);
  if (text.ends_with('\n')) text.remove_suffix(text.ends_with("\r\n") ? 2 : 1);
  co_await detail::propagate(check_length(reading, text.size()));
  std::string line(text);
  begin_ += size;
  co_return line;
}

task<std::optional<std::string>> buffered_reader::read_until(std::string_view delimiter,
                                                             std::int64_t limit) {
  if (delimiter.empty()) throw std::invalid_argument("weft: read_until needs a delimiter");
  return read_record(std::string(delimiter), valid_limit(limit));
}

task<std::optional<std::string>> buffered_reader::read_record(std::string delimiter,
                                                              std::size_t limit) {
  co_await detail::cancellation_point();
  detail::stream_use reading(source(), "read_until", detail::sides::reading);
  co_await detail::propagate(reading.begin());
  for (std::size_t size = 0;;) {  // The bytes that are sure to be the record's.
    const std::size_t found = unread().find(delimiter, size);
    const bool is_whole = found != std::string_view::npos;
    size = is_whole ? found : unread().size() - possible_start(unread(), delimiter);
    if (size > limit) co_await detail::propagate(past_limit(reading, limit));
    if (is_whole) {
      std::string record(unread().substr(0, size));
      begin_ += size + delimiter.size();
      co_return record;
    }
    detail::status_or<std::size_t> filled =
        co_await detail::try_await(fill(limit + delimiter.size()));
    const std::size_t count = co_await detail::propagate(filled);
    if (count != 0) continue;
    if (unread().empty()) co_return std::nullopt;
    co_await detail::propagate(reading.failure(errc::end_of_stream, 0, "(before the delimiter)"));
  }
}

task<std::string> buffered_reader::read_to_end(std::int64_t limit) {
  return read_rest(valid_limit(limit));
}

task<std::string> buffered_reader::read_rest(std::size_t limit) {
  co_await detail::cancellation_point();
  detail::stream_use reading(source(), "read_to_end", detail::sides::reading);
  co_await detail::propagate(reading.begin());
  for (;;) {
    if (unread().size() > limit) co_await detail::propagate(past_limit(reading, limit));
    detail::status_or<std::size_t> filled = co_await detail::try_await(fill(limit + 1));
    const std::size_t count = co_await detail::propagate(filled);
    if (count == 0) break;
  }
  storage_.resize(std::exchange(end_, 0));  // `fill` has moved it all to the front.
  co_return std::exchange(storage_, {});
}

std::size_t buffered_reader::copy_to(std::span<std::byte> room) const noexcept {
  return unread().copy(reinterpret_cast<char*>(room.data()), room.size());
}

std::size_t buffered_reader::move_to(std::span<std::byte> room) noexcept {
  const std::size_t count = copy_to(room);
  begin_ += count;
  return count;
}

bool buffered_reader::try_append(std::span<const std::byte> bytes) noexcept {
  if (bytes.empty()) return true;
  compact();
  try {
    storage_.resize(std::max({first_buffer_size, storage_.size(), end_ + bytes.size()}));
  } catch (const std::bad_alloc&) {
    return false;
  }
  std::ranges::copy(bytes, reinterpret_cast<std::byte*>(storage_.data()) + end_);
  end_ += bytes.size();
  return true;
}

task<std::size_t> buffered_reader::read_some(mutable_buffer buffer) {
  const std::span<std::byte> room = buffer.bytes();
  co_await detail::cancellation_point();
  detail::stream_use reading(source(), "read", detail::sides::reading);
  co_await detail::propagate(reading.begin());
  if (unread().empty() && is_worth_a_call(room)) {
    detail::status_or<std::size_t> step = co_await detail::try_await(source()->read(room));
    co_return co_await detail::propagate(step);
  }
  if (unread().empty() && !room.empty()) {
    detail::status_or<std::size_t> filled = co_await detail::try_await(fill(room.size()));
    co_await detail::propagate(filled.take_status());
  }
  co_return move_to(room);
}

task<> buffered_reader::read_exactly(mutable_buffer buffer) {
  const std::span<std::byte> room = buffer.bytes();
  co_await detail::cancellation_point();
  detail::stream_use reading(source(), "read", detail::sides::reading);
  co_await detail::propagate(reading.begin());
  // What is buffered stays so until the end. `direct` more bytes lie in `room`, behind its place.
  std::size_t direct = 0;
  while (unread().size() + direct < room.size()) {
    const std::span<std::byte> rest = room.subspan(unread().size() + direct);
    const bool is_direct = direct > 0 || is_worth_a_call(rest);
    detail::status_or<std::size_t> step = detail::status::cancelled();
    try {
      task<std::size_t> next = is_direct ? source()->read(rest) : fill(room.size());
      step = co_await detail::try_await(next);
    } catch (const std::bad_alloc&) {
      step = reading.failure(std::make_error_code(std::errc::not_enough_memory));
    }
    detail::status failed = step.take_status();
    if (failed.ok() && step.value() != 0) {
      if (is_direct) direct += step.value();
      continue;
    }
    const std::size_t progress = unread().size() + direct;
    if (failed.ok()) failed = reading.failure(errc::end_of_stream, progress);
    detail::status counted = reading.with_progress(failed, progress);
    // Bytes are consumed only by an error that says how many.
    const bool is_to_keep = failed.is_cancelled() || detail::progress_of(counted) != progress;
    if (is_to_keep && try_append(room.subspan(unread().size(), direct))) {
      co_await detail::propagate(failed);
    }
    move_to(room);
    co_await detail::propagate(counted);
  }
  move_to(room);
}

task<std::size_t> buffered_reader::peek(mutable_buffer buffer) {
  const std::span<std::byte> room = buffer.bytes();
  co_await detail::cancellation_point();
  detail::stream_use reading(source(), "peek", detail::sides::reading);
  co_await detail::propagate(reading.begin());
  while (unread().size() < room.size()) {
    detail::status_or<std::size_t> filled = co_await detail::try_await(fill(room.size()));
    const std::size_t count = co_await detail::propagate(filled);
    if (count == 0) break;
  }
  co_return copy_to(room);
}

}  // namespace weft::io
