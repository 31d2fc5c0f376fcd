#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "curl_client.hpp"

namespace fetch_urls {

struct response {
  long status = 0;
  std::int64_t bytes = 0;
};

/// There was no whole response. The message may quote the URL or the server.
struct fetch_error : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Gets an http or https URL, follows its redirects, and counts the bytes of the last body. Unless
/// `ca_file` is empty, it replaces the system's bundle of certificates.
weft::task<response> fetch(example::curl_client& client, std::string url, std::string ca_file);

}  // namespace fetch_urls
