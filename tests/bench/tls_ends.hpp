#pragma once

#include <memory>

#include "tls_traffic.hpp"

namespace bench::with_weft {

std::unique_ptr<tls_server_end> start_tls_server(const tls_traffic& traffic);
std::unique_ptr<tls_client_end> make_tls_clients(int port, const tls_traffic& traffic, int count);

}  // namespace bench::with_weft
