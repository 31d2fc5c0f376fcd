#pragma once

// The tasks behind the operations of an `asio_stream`.

#include <boost/asio/buffer.hpp>
#include <boost/container/small_vector.hpp>
#include <sys/uio.h>

#include <array>
#include <climits>
#include <cstddef>
#include <span>
#include <utility>

#include <weft/io/any_stream.hpp>
#include <weft/io/detail/pieces.hpp>

namespace weft::detail {

using gathered_pieces = boost::container::small_vector<iovec, 16>;

/// The first of `buffers` that has room, if any.
template <class Buffers>
std::span<std::byte> first_room(const Buffers& buffers) {
  const auto end = boost::asio::buffer_sequence_end(buffers);
  for (auto each = boost::asio::buffer_sequence_begin(buffers); each != end; ++each) {
    const boost::asio::mutable_buffer room(*each);
    if (room.size() != 0) return {static_cast<std::byte*>(room.data()), room.size()};
  }
  return {};
}

/// As many of `buffers` as one system call takes, less those that are empty.
template <class Buffers>
gathered_pieces gather(const Buffers& buffers) {
  gathered_pieces pieces;
  const auto end = boost::asio::buffer_sequence_end(buffers);
  auto each = boost::asio::buffer_sequence_begin(buffers);
  for (; each != end && pieces.size() < IOV_MAX; ++each) {
    const boost::asio::const_buffer bytes(*each);
    if (bytes.size() == 0) continue;
    pieces.push_back(piece_of({static_cast<const std::byte*>(bytes.data()), bytes.size()}));
  }
  return pieces;
}

inline task<std::size_t> write_gathered(shared_stream stream, gathered_pieces pieces) {
  stream_use writing(stream, "write", sides::writing);
  status begun = writing.begin();
  co_await propagate(begun);
  status_or<std::size_t> ended = co_await try_await(stream->write({pieces.data(), pieces.size()}));
  co_return co_await propagate(ended);
}

inline task<> discard_input(io::any_stream& stream) {
  std::array<std::byte, 2048> dropped;
  for (std::size_t size = 1; size != 0;) {
    status_or<std::size_t> read = co_await try_await(stream.read_some(dropped));
    size = co_await propagate(read);
  }
}

/// Ends a WebSocket connection, the server first. Input is read to its end, or TCP would answer it
/// with a reset that can wipe out the close frame. All has been said, so only a cancellation fails.
inline task<std::size_t> tear_down(io::any_stream stream, bool is_server) {
  status ended;
  if (is_server) ended = co_await try_await(stream.shutdown_write());
  if (ended.ok()) ended = co_await try_await(discard_input(stream));
  const status closed = co_await try_await(stream.close());
  if (ended.is_cancelled() || closed.is_cancelled()) co_await propagate(status::cancelled());
  co_return 0;
}

}  // namespace weft::detail
