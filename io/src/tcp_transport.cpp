#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <variant>

#include <weft/io/detail/tcp_transport.hpp>

#include "descriptor_state.hpp"

namespace weft::detail {

std::optional<io::endpoint> tcp_peer_of(const stream_state* transport) noexcept {
  const auto* const socket = dynamic_cast<const descriptor_state*>(transport);
  const auto* const peer = socket ? std::get_if<io::endpoint>(&socket->label()) : nullptr;
  return peer ? std::optional(*peer) : std::nullopt;
}

bool has_undelivered_output(stream_state* transport) noexcept {
  if (!tcp_peer_of(transport)) return false;
  descriptor_use use(static_cast<descriptor_state*>(transport), "close");
  int queued = 0;
  return use.begin().ok() && ::ioctl(use.fd(), SIOCOUTQ, &queued) == 0 && queued > 0;
}

void try_set_no_delay(stream_state* transport) noexcept {
  if (!tcp_peer_of(transport)) return;
  descriptor_use use(static_cast<descriptor_state*>(transport), "set_no_delay");
  const int on = 1;
  if (use.begin().ok()) ::setsockopt(use.fd(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

}  // namespace weft::detail
