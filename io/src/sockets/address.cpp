#include "sockets/address.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <limits>
#include <stdexcept>

#include <weft/io/errors.hpp>

#include "system.hpp"

namespace weft::detail {
namespace {

std::error_code code_of_lookup(int status, std::error_code last_error) noexcept {
  // With no descriptor for /etc/hosts, glibc says "not known".
  if (is_shortage(last_error) || (status == EAI_SYSTEM && last_error)) return last_error;
  if (status == EAI_MEMORY) return code_of(-ENOMEM);
  const bool is_final = status == EAI_NONAME || status == EAI_NODATA || status == EAI_ADDRFAMILY;
  return is_final ? io::errc::host_not_found : io::errc::resolver_failed;
}

/// glibc does not say why it could not look an interface up. It may have lacked a socket.
std::error_code error_of_new_socket() noexcept {
  const unique_fd probe(result_of(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)));
  return probe.get() < 0 ? code_of(probe.get()) : std::error_code();
}

/// glibc takes "*" for loopback, "010.0.0.1" for 8.0.0.1 and "8080" for 0.0.31.144.
void require_unambiguous(const std::string& host) {
  if (host == "*") {
    throw std::invalid_argument(
        "weft: '*' is ambiguous as a host. To listen everywhere, use '0.0.0.0' or '::'.");
  }
  in_addr address{};
  const bool looks_numeric = host.find_first_not_of("0123456789.") == std::string::npos ||
                             ::inet_aton(host.c_str(), &address) != 0;
  if (looks_numeric && ::inet_pton(AF_INET, host.c_str(), &address) == 0) {
    throw std::invalid_argument("weft: '" + host +
                                "' is ambiguous as a host. Write an IPv4 address as four decimal "
                                "numbers without leading zeros, such as '10.0.0.1'.");
  }
}

}  // namespace

socket_address::socket_address(const io::endpoint& address) noexcept {
  if (address.is_v6_) {
    length = sizeof(sockaddr_in6);
    storage_.v6.sin6_family = AF_INET6;
    storage_.v6.sin6_port = htons(address.port_);
    storage_.v6.sin6_scope_id = address.scope_;
    std::memcpy(&storage_.v6.sin6_addr, address.bytes_.data(), sizeof(in6_addr));
  } else {
    length = sizeof(sockaddr_in);
    storage_.v4.sin_family = AF_INET;
    storage_.v4.sin_port = htons(address.port_);
    std::memcpy(&storage_.v4.sin_addr, address.bytes_.data(), sizeof(in_addr));
  }
}

socket_address::socket_address(const addrinfo& found) noexcept
    : length(std::min<socklen_t>(found.ai_addrlen, sizeof(storage_))) {
  std::memcpy(&storage_, found.ai_addr, length);
}

socket_address socket_address::of_path(const std::string& path) {
  constexpr std::size_t longest = sizeof(sockaddr_un::sun_path) - 1;
  if (path.empty() || path.size() > longest) {
    throw std::invalid_argument("weft: the path of a Unix socket must have 1 to " +
                                std::to_string(longest) + " bytes, but has " +
                                std::to_string(path.size()));
  }
  if (path.front() != '\0') require_no_nul(path, "a path");
  socket_address address;
  address.storage_.local.sun_family = AF_UNIX;
  std::ranges::copy(path, std::begin(address.storage_.local.sun_path));
  address.length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size());
  return address;
}

io::endpoint socket_address::to_endpoint() const noexcept {
  io::endpoint address;
  if (family() == AF_INET6) {
    address.is_v6_ = true;
    address.port_ = ntohs(storage_.v6.sin6_port);
    address.scope_ = storage_.v6.sin6_scope_id;
    std::memcpy(address.bytes_.data(), &storage_.v6.sin6_addr, sizeof(in6_addr));
  } else if (family() == AF_INET) {
    address.port_ = ntohs(storage_.v4.sin_port);
    std::memcpy(address.bytes_.data(), &storage_.v4.sin_addr, sizeof(in_addr));
  }
  return address;
}

address_list::address_list(const std::string& host, int port, int flags) {
  addrinfo hints{};
  hints.ai_flags = flags | AI_NUMERICSERV;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const std::string service = std::to_string(port);
  errno = 0;
  const int status = ::getaddrinfo(host.c_str(), service.c_str(), &hints, &found);
  if (status != 0) {
    const bool names_interface = host.find('%') != std::string::npos;
    error_ = code_of_lookup(status, names_interface ? error_of_new_socket() : code_of(-errno));
  }
  first_.reset(found);
}

std::optional<io::endpoint> parse_numeric(std::string_view host, int port) {
  constexpr std::size_t longest_host = 255;
  if (port < 0 || port > std::numeric_limits<std::uint16_t>::max()) {
    throw std::invalid_argument("weft: a port must be from 0 to 65535, but is " +
                                std::to_string(port));
  }
  if (host.empty() || host.size() > longest_host) {
    throw std::invalid_argument("weft: a host must have 1 to 255 bytes, but has " +
                                std::to_string(host.size()) +
                                ". To listen everywhere, use '0.0.0.0' or '::'.");
  }
  require_no_nul(host, "a host");
  const std::string text(host);
  require_unambiguous(text);
  const address_list parsed(text, port, AI_NUMERICHOST);
  if (is_shortage(parsed.error())) {
    throw std::system_error(parsed.error(), describe_call("resolve", host));
  }
  if (parsed.error()) return std::nullopt;
  return socket_address(*parsed.first()).to_endpoint();
}

std::string printable_path(std::string path) {
  std::ranges::replace(path, '\0', '@');
  return path;
}

}  // namespace weft::detail

namespace weft::io {

endpoint::endpoint(std::string_view address, int port) {
  const std::optional<endpoint> parsed =
      detail::parse_numeric(address == "localhost" ? "127.0.0.1" : address, port);
  if (!parsed.has_value()) {
    throw std::invalid_argument("weft: '" + std::string(address) +
                                "' is not a numeric address. For a name, co_await io::resolve.");
  }
  *this = *parsed;
}

std::string endpoint::address() const {
  const detail::socket_address raw(*this);
  std::array<char, NI_MAXHOST> text{};
  ::getnameinfo(raw.get(), raw.length, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

std::string endpoint::to_string() const {
  return (is_v6_ ? '[' + address() + "]:" : address() + ":") + std::to_string(port_);
}

}  // namespace weft::io
