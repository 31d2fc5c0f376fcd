// The step that sends text through a buffered writer, a copy and a buffered reader.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include <weft/io.hpp>

#include "stress/branch.hpp"
#include "stress/checks.hpp"

namespace weft::stress {
namespace {

/// A stream of the user's own.
struct forwarding_stream {
  task<std::size_t> read_some(io::mutable_buffer buffer) { return inner.read_some(buffer); }
  task<std::size_t> write_some(io::const_buffer buffer) { return inner.write_some(buffer); }
  task<> shutdown_write() { return inner.shutdown_write(); }

  io::any_stream inner;
};

/// Two connected streams of some kind, of which the first is written and the second read.
struct one_way {
  one_way(const world& shared, random_source rng) {
    if (shared.uses_io && rng.one_in(2)) {
      std::tie(source, sink) = io::descriptor::pipe();
    } else {
      std::tie(source, sink) = io::memory_stream::pair(
          {.capacity = rng.between(8, 256), .max_read_size = rng.between(8, 256)});
    }
    if (rng.one_in(3)) sink = forwarding_stream{std::move(sink)};
    if (rng.one_in(3)) source = forwarding_stream{std::move(source)};
  }

  io::any_stream sink;
  io::any_stream source;
};

std::string random_lines(random_source& rng) {
  std::string text = rng.bytes(rng.size_up_to(600));
  for (char& each : text) each = each % 32 == 0 ? '\n' : static_cast<char>('a' + (each & 15));
  return text + '\n';
}

/// A step that is cancelled has lost nothing that anyone wants.
struct discarding_writer : io::buffered_writer {
  using buffered_writer::buffered_writer;
  ~discarding_writer() { discard(); }
};

task<> buffer_piece(io::buffered_writer& writer, std::string_view& rest, std::size_t most) {
  const stays_home guard;
  const std::string_view piece = rest.substr(0, most);
  try {
    co_await writer.write_all(piece);
    rest.remove_prefix(piece.size());
  } catch (const cancelled_error& stopped) {
    rest.remove_prefix(stopped.bytes_transferred());
  }
}

task<> write_buffered(world& shared, io::any_stream& sink, std::string_view rest,
                      random_source rng) {
  discarding_writer writer(sink, {.capacity = rng.between(1, 128)});
  while (!rest.empty() || writer.unflushed() > 0) {
    co_await yield();
    const bool flushes = rest.empty() || rng.one_in(4);
    task<> call = flushes ? writer.flush() : buffer_piece(writer, rest, rng.size_up_to(200));
    co_await maybe_cut_short(shared, rng.split(), std::move(call));
  }
  co_await sink.shutdown_write();
}

task<> copy_to_end(io::any_stream& source, io::any_stream& sink, std::size_t size) {
  const stays_home guard;
  const std::uint64_t copied = co_await io::copy(source, sink);
  check(copied == size, "a copy counts each byte once");
  co_await sink.shutdown_write();
}

task<> read_any_way(io::buffered_reader& reader, std::string_view& rest, random_source rng) {
  const stays_home guard;
  const std::int64_t limit = std::ssize(rest);
  std::string got(std::min(rng.size_up_to(100), rest.size()), '\0');
  const bool peeks = rng.one_in(6);
  if (peeks) {
    const std::size_t count = co_await reader.peek(got);
    check(count == got.size(), "a peek fills its buffer");
  } else if (rng.one_in(12)) {
    got = co_await reader.read_to_end(limit);
  } else if (rng.one_in(4)) {
    co_await reader.read_exactly(got);
  } else if (rng.one_in(3)) {
    const std::size_t count = co_await reader.read_some(got);
    got.resize(count);
  } else {
    auto reading = rng.one_in(2) ? reader.read_line() : reader.read_until("\n", limit);
    const std::optional<std::string> line = co_await reading;
    got = line.value_or("no line") + '\n';
  }
  check(rest.starts_with(got), "buffers that are cut short lose no byte and repeat none");
  if (!peeks) rest.remove_prefix(got.size());
}

task<> read_buffered(world& shared, io::any_stream& source, std::string_view rest,
                     random_source rng) {
  io::buffered_reader reader(source);
  while (!rest.empty()) {
    co_await maybe_cut_short(shared, rng.split(), read_any_way(reader, rest, rng.split()));
  }
  const std::optional<std::string> beyond = co_await reader.read_line();
  check(!beyond.has_value(), "a stream that is shut down ends");
}

}  // namespace

task<> pass_through_buffers(branch self) {
  const std::string text = random_lines(self.rng);
  one_way first(self.shared, self.rng.split());
  one_way second(self.shared, self.rng.split());
  task<> copying = copy_to_end(first.source, second.sink, text.size());
  co_await when_all(write_buffered(self.shared, first.sink, text, self.rng.split()),
                    elsewhere(self.shared, self.rng.split(), std::move(copying)),
                    read_buffered(self.shared, second.source, text, self.rng.split()));
}

}  // namespace weft::stress
