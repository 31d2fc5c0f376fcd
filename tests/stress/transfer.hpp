#pragma once

// Sends bytes from one end of a stream to the other, through timeouts and changes of executor.

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include <weft/io.hpp>

#include "stress/branch.hpp"
#include "stress/checks.hpp"

namespace weft::stress {

/// So that a byte which is lost or comes twice shows in the next.
inline std::byte byte_at(std::size_t position) { return static_cast<std::byte>(position % 251); }

template <io::byte_stream Stream>
task<> write_piece(Stream& sink, std::span<const std::byte>& rest, random_source& rng) {
  const stays_home guard;
  const auto piece = rest.first(std::min<std::size_t>(rest.size(), 1U << rng.between(6, 14)));
  std::size_t written = piece.size();
  try {
    co_await with_timeout(sink.write_all(piece), rng.short_duration());
  } catch (const timeout_error& late) {
    written = late.bytes_transferred();
  }
  rest = rest.subspan(written);
}

template <io::byte_stream Stream>
task<> write_pattern(world& shared, Stream& sink, std::size_t size, random_source rng) {
  std::vector<std::byte> bytes(size);
  for (std::size_t i = 0; i < size; ++i) bytes[i] = byte_at(i);
  for (std::span<const std::byte> rest = bytes; !rest.empty();) {
    co_await elsewhere(shared, rng.split(), write_piece(sink, rest, rng));
  }
  co_await sink.write_all(io::const_buffer());  // What a cancelled write of TLS has left unsent.
}

template <io::byte_stream Stream>
task<> read_piece(Stream& source, std::size_t& position) {
  const stays_home guard;
  std::vector<std::byte> room(4096);
  const std::size_t count = co_await source.read_some(room);
  check(count > 0, "a stream ends only after its last byte");
  for (const std::byte each : std::span(room).first(count)) {
    check(each == byte_at(position++), "a timeout loses no byte and repeats none");
  }
}

template <io::byte_stream Stream>
task<> read_pattern(Stream& source, std::size_t size, random_source rng) {
  for (std::size_t position = 0; position < size;) {
    co_await with_random_timeout(read_piece(source, position), rng);
  }
}

template <io::byte_stream Stream>
task<> transfer(branch& self, Stream& sink, Stream& source) {
  const auto size = static_cast<std::size_t>(self.rng.between(1, 1 << self.rng.below(15)));
  co_await when_all(
      elsewhere(self.shared, self.rng.split(), read_pattern(source, size, self.rng.split())),
      write_pattern(self.shared, sink, size, self.rng.split()));
}

}  // namespace weft::stress
