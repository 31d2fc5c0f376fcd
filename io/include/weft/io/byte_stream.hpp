#pragma once

#include <concepts>
#include <cstddef>

#include <weft/coro/task.hpp>
#include <weft/io/buffer.hpp>

namespace weft::detail {

template <class A>
concept awaits_to_count = awaitable<A> && std::convertible_to<await_result_t<A>, std::size_t>;

}  // namespace weft::detail

namespace weft::io {

/// `co_await source.read_some(buffer)` waits for at least one byte and gives the count, or 0 at the
/// end. If it is cancelled, it has consumed nothing.
template <class Stream>
concept readable_stream = requires(Stream& source, mutable_buffer buffer) {
  { source.read_some(buffer) } -> detail::awaits_to_count;
};

/// `co_await sink.write_some(buffer)` waits until it has taken at least one byte, and gives the
/// count.
template <class Stream>
concept writable_stream = requires(Stream& sink, const_buffer buffer) {
  { sink.write_some(buffer) } -> detail::awaits_to_count;
};

/// Both, and one read and one write may be pending at once.
template <class Stream>
concept byte_stream = readable_stream<Stream> && writable_stream<Stream>;

}  // namespace weft::io
