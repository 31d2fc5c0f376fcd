// `serve` on a listening socket, whose backlog can be emptied without a wait.

#include <utility>

#include <weft/io/serve.hpp>

#include "sockets/socket.hpp"

namespace weft::detail {

class socket_acceptor final : public acceptor {
 public:
  socket_acceptor(shared_descriptor listener, socket_handler handler) noexcept
      : listener_(std::move(listener)), handler_(std::move(handler)) {}

  task<task<>> accept(std::stop_token draining) override {
    status_or<shared_descriptor> ended = co_await try_await(run_step<accept_step>(listener_));
    shared_descriptor accepted = co_await propagate(ended);
    co_return handler_(std::move(accepted), std::move(draining));
  }

  task<> accept_queued(const std::stop_token& draining) override {
    shared_descriptor accepted = detail::accept_queued(listener_);
    return accepted != nullptr ? handler_(std::move(accepted), draining) : task<>();
  }

  task<> close() override { return descriptor_state::close(listener_); }

 private:
  shared_descriptor listener_;
  socket_handler handler_;
};

task<> serve_sockets(shared_descriptor listener, socket_handler handler, io::serve_options options,
                     std::stop_token drain) {
  socket_acceptor source(std::move(listener), std::move(handler));
  task<> serving = serve_connections(source, options, std::move(drain));
  status ended = co_await try_await(serving);
  co_await propagate(ended);
}

}  // namespace weft::detail
