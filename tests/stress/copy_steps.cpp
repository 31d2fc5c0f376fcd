// A step that copies a file to another through two connections.

#include <cstddef>
#include <string>
#include <utility>

#include <weft/io.hpp>

#include "stress/branch.hpp"
#include "stress/checks.hpp"
#include "stress/scratch.hpp"

namespace weft::stress {
namespace {

/// Adds to `copied` however the copy ends.
task<> copy_and_count(io::stream& source, io::stream& sink, std::size_t size, std::size_t& copied) {
  const stays_home guard;
  try {
    co_await io::copy_exactly(source, sink, size - copied);
    copied = size;
  } catch (const cancelled_error& stopped) {
    copied += stopped.bytes_transferred();
  }
}

/// One end is a file, so being cut short loses nothing.
task<> copy_in_fits(world& shared, random_source rng, io::stream& source, io::stream& sink,
                    std::size_t size, std::size_t& copied) {
  while (copied < size) {
    co_await yield();
    co_await maybe_cut_short(shared, rng.split(), copy_and_count(source, sink, size, copied));
  }
}

task<> relay_between(io::stream& source, io::stream& sink, std::size_t size) {
  const stays_home guard;
  co_await io::copy_exactly(source, sink, size);
}

}  // namespace

task<> copy_through_sockets(branch self) {
  // Seldom large enough to stay in the kernel, since that takes long.
  const std::size_t size = self.rng.one_in(16) ? 1'200'000 : self.rng.size_up_to(40'000);
  scratch_file original(self.shared.folder);
  original.create(self.rng.bytes(size));
  scratch_file duplicate(self.shared.folder);
  duplicate.create("");
  io::file source = co_await io::file::open(original.path);
  io::file target = co_await io::file::open(duplicate.path, io::file_mode::read_write);
  std::pair<io::unix_stream, io::unix_stream> first = io::unix_stream::pair();
  std::pair<io::unix_stream, io::unix_stream> second = io::unix_stream::pair();

  std::size_t sent = 0;
  std::size_t stored = 0;
  try {
    co_await when_all(
        copy_in_fits(self.shared, self.rng.split(), source, first.first, size, sent),
        elsewhere(self.shared, self.rng.split(), relay_between(first.second, second.first, size)),
        copy_in_fits(self.shared, self.rng.split(), second.second, target, size, stored));
  } catch (...) {
    duplicate.record_write(0, original.expected_at(0, stored));
    throw;
  }
  duplicate.record_write(0, original.expected_at(0, size));
}

}  // namespace weft::stress
