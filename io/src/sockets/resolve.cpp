#include <exception>
#include <stop_token>
#include <string>
#include <utility>

#include <weft/io/endpoint.hpp>
#include <weft/io/errors.hpp>
#include <weft/promise.hpp>

#include "reactor/helper_pools.hpp"
#include "reactor/reactor.hpp"
#include "sockets/address.hpp"

namespace weft::detail {
namespace {

using endpoints = std::vector<io::endpoint>;

std::error_code code_of_lookup(int status) noexcept {
  if (status == EAI_SYSTEM) return code_of(-errno);
  if (status == EAI_MEMORY) return code_of(-ENOMEM);
  const bool is_final = status == EAI_NONAME || status == EAI_NODATA || status == EAI_ADDRFAMILY;
  return is_final ? io::errc::host_not_found : io::errc::resolver_failed;
}

endpoints look_up(const std::string& host, int port) {
  const address_list list(host, port, 0);
  if (list.status() != 0) {
    const std::error_code code = code_of_lookup(list.status());
    throw std::system_error(code, describe_call("resolve", host));
  }
  endpoints found;
  for (const addrinfo* each = list.first(); each != nullptr; each = each->ai_next) {
    found.push_back(socket_address(*each).to_endpoint());
  }
  return found;
}

/// A promise, not the job's own future: `getaddrinfo` cannot be stopped, and a cancelled task
/// should not have to wait for it.
future<endpoints> start_lookup(std::string host, int port) {
  promise<endpoints> answer;
  future<endpoints> pending = answer.get_future();
  reactor::current().helpers().names.execute(
      [host = std::move(host), port,
       answer = std::move(answer)](const std::stop_token& stop) mutable {
        if (stop.stop_requested()) return;  // Every executor that could ask is gone.
        std::exception_ptr error;
        try {
          answer.set_value(look_up(host, port));
          return;
        } catch (...) {
          error = std::current_exception();
        }
        answer.set_exception(error);
      });
  return pending;
}

task<endpoints> resolve_host(std::string host, int port) {
  if (const std::optional<io::endpoint> numeric = parse_numeric(host, port)) {
    co_return endpoints(1, *numeric);
  }
  throw_if_stop_requested();
  future<endpoints> answer = start_lookup(std::move(host), port);
  co_return co_await answer;
}

}  // namespace
}  // namespace weft::detail

weft::task<std::vector<weft::io::endpoint>> weft::io::resolve(std::string_view host, int port) {
  return detail::resolve_host(std::string(host), port);
}
