#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

#include <weft/coro/task.hpp>
#include <weft/io/buffer.hpp>
#include <weft/io/byte_stream.hpp>
#include <weft/io/detail/gathered_writes.hpp>
#include <weft/io/detail/stream_adapter.hpp>
#include <weft/io/detail/stream_state.hpp>
#include <weft/io/stream.hpp>

namespace weft::detail {

struct stream_access;

/// Whether `Stream` reads and writes by the very members of `Base`, and so has a `stream_state`.
template <class Stream, class Base>
concept transfers_as = std::derived_from<Stream, Base> &&
                       std::same_as<decltype(&Stream::read_some), decltype(&Base::read_some)> &&
                       std::same_as<decltype(&Stream::write_some), decltype(&Base::write_some)>;

}  // namespace weft::detail

namespace weft::io {

/// Any stream, for code that wants no templates; also the base of `memory_stream` and
/// `tls::stream`. It converts from a stream that is readable, writable or both. An rvalue is moved
/// in, and closed with this object. An lvalue is borrowed: one of weft's sockets, files or
/// `any_stream`s may then be moved or destroyed, while any other type must stay where it is.
///
/// The members are those of `stream`, and what `handle` says of tasks holds here. One reader and
/// one writer may use it at once. A call that the stream lacks fails with
/// `std::errc::operation_not_supported`.
class any_stream : public detail::gathered_writes<any_stream> {
 public:
  any_stream() noexcept = default;

  template <class Stream>
    requires readable_stream<Stream> || writable_stream<Stream>
  // NOLINTNEXTLINE(google-explicit-constructor,bugprone-forwarding-reference-overload)
  any_stream(Stream&& source) {
    constexpr bool is_moved_in = !std::is_reference_v<Stream>;
    if constexpr (detail::transfers_as<std::remove_reference_t<Stream>, any_stream>) {
      any_stream& erased = source;
      is_owner_ = is_moved_in && erased.is_owner_;
      state_ = is_moved_in ? std::move(erased.state_) : erased.state_;
    } else if constexpr (detail::transfers_as<std::remove_reference_t<Stream>, stream>) {
      share(source, is_moved_in);
    } else {
      state_ = std::make_shared<detail::stream_adapter<Stream>>(std::forward<Stream>(source));
      is_owner_ = is_moved_in;
    }
  }

  any_stream(any_stream&& other) noexcept = default;
  any_stream& operator=(any_stream&& other) noexcept;
  /// Closes a stream that was moved in, without waiting.
  ~any_stream();

  task<std::size_t> read_some(mutable_buffer buffer);
  task<> read_exactly(mutable_buffer buffer);

  task<std::size_t> write_some(const_buffer buffer);
  task<> write_all(const_buffer buffer);
  task<> write_all(std::span<const const_buffer> buffers);
  using gathered_writes::write_all;

  /// Half-close: the peer reads what was written and then the end. Reading here goes on. A pipe or
  /// a file that can only be written is closed.
  task<> shutdown_write();

  /// Aborts the pending operations, waits for them, and closes the stream, even a borrowed one. A
  /// type of your own has its `close()` called, if it has one.
  ///
  /// Cancellation: it always closes, but a last write, as of TLS, is cancelled like any other.
  task<> close();

  /// False if it is default-constructed, moved from or closed.
  [[nodiscard]] bool is_open() const noexcept;

  /// What errors call it, such as the peer's address or a path. Empty if this object is.
  [[nodiscard]] std::string name() const;

 private:
  friend detail::stream_access;

  void share(stream& source, bool is_moved_in) noexcept;

  detail::shared_stream state_;
  bool is_owner_ = false;
};

}  // namespace weft::io

namespace weft::detail {

struct stream_access {
  /// The result owns the stream.
  template <std::derived_from<io::any_stream> Stream>
  static Stream make(shared_stream state) noexcept {
    Stream made;
    io::any_stream& erased = made;
    erased.state_ = std::move(state);
    erased.is_owner_ = true;
    return made;
  }

  static const shared_stream& state(const io::any_stream& erased) noexcept { return erased.state_; }
};

}  // namespace weft::detail
