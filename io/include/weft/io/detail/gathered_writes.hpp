#pragma once

#include <array>
#include <concepts>
#include <span>
#include <type_traits>
#include <utility>

#include <weft/coro/task.hpp>
#include <weft/io/buffer.hpp>

namespace weft::detail {

/// Gives `write_all(header, body)` to a `Sink` whose `write_all` takes a list of buffers.
template <class Sink>
class gathered_writes {
 public:
  template <std::convertible_to<io::const_buffer>... Buffers>
    requires(sizeof...(Buffers) > 1)
  task<> write_all(Buffers&&... buffers) {
    const std::array<io::const_buffer, sizeof...(Buffers)> list{std::forward<Buffers>(buffers)...};
    return static_cast<Sink&>(*this).write_all(list);
  }

  template <class... Buffers>
    requires(std::is_pointer_v<std::remove_cvref_t<Buffers>> || ...)
  task<> write_all(Buffers&&... /*buffers*/) {
    static_assert(sizeof...(Buffers) == 0,
                  "weft: a pointer does not say how much to write. Pass std::string_view(text) for "
                  "a C string, or std::span(start, size).");
    return {};
  }
};

}  // namespace weft::detail
