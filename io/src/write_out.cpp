#include <cerrno>
#include <span>
#include <utility>

#include <weft/io/detail/pieces.hpp>
#include <weft/io/detail/write_out.hpp>

#include "system.hpp"

namespace weft::detail {

// Not by `write_all`, since only some exceptions can say how far that got.
task<> write_out(std::string& bytes, io::any_stream& sink) {
  struct taken_bytes {
    ~taken_bytes() { from.erase(0, count); }
    std::string& from;
    std::size_t count = 0;
  } taken{bytes};

  const shared_stream& state = stream_access::state(sink);
  stream_use writing(state, "write", sides::writing);
  co_await propagate(writing.begin());
  for (;;) {
    iovec rest = piece_of(std::as_bytes(std::span(bytes)).subspan(taken.count));
    status_or<std::size_t> step = co_await try_await(state->write(skip_bytes({&rest, 1}, 0)));
    status failed = step.take_status();
    taken.count += failed.ok() ? step.value() : progress_of(failed);
    if (!failed.ok()) co_await propagate(writing.with_progress(std::move(failed), 0));
    if (taken.count >= bytes.size()) co_return;
    if (step.value() == 0) {
      co_await propagate(writing.failure(code_of(-EIO), 0, "(it takes no more)"));
    }
  }
}

}  // namespace weft::detail
