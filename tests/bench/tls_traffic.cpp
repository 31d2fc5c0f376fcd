#include "tls_traffic.hpp"

#include <openssl/ssl.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <stdexcept>
#include <vector>

#include "../tls/authority.hpp"
#include "harness.hpp"

namespace bench {
namespace {

std::span<const char> repeated_bytes() {
  static const std::vector<char> bytes = [] {
    std::vector<char> made(std::size_t{1} << 20U);
    std::ranges::generate(
        made, [random = std::minstd_rand()]() mutable { return static_cast<char>(random()); });
    return made;
  }();
  return bytes;
}

}  // namespace

const tls_keys& shared_tls_keys() {
  static const tls_keys keys = [] {
    const auto root = weft::testing::identity::authority("root");
    const auto leaf = root.issue({.name = tls_host_name});
    return tls_keys{.chain = leaf.chain, .key = leaf.key, .root = root.chain};
  }();
  return keys;
}

void pin_tls_settings(SSL_CTX* context) {
  check(SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION), 1);
  check(SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256"), 1);
  check(SSL_CTX_set1_groups_list(context, "X25519"), 1);
  check(SSL_CTX_set_num_tickets(context, 2), 1);
}

void check_tls_handshake(SSL* connection, bool is_resumed) {
  check(SSL_version(connection), TLS1_3_VERSION);
  check(SSL_CIPHER_get_id(SSL_get_current_cipher(connection)), TLS1_3_CK_AES_128_GCM_SHA256);
  check(SSL_get_negotiated_group(connection), NID_X25519);
  check(SSL_get_verify_mode(connection), SSL_VERIFY_PEER);
  check(SSL_get_verify_result(connection), X509_V_OK);
  check(SSL_session_reused(connection), is_resumed ? 1 : 0);
}

std::span<const char> byte_sequence::next(std::size_t most) {
  const std::span<const char> rest = repeated_bytes().subspan(offset_);
  const std::size_t size = std::min(most, rest.size());
  offset_ = size == rest.size() ? 0 : offset_ + size;
  return rest.first(size);
}

void byte_sequence::expect(std::span<const char> got) {
  while (!got.empty()) {
    const std::span<const char> wanted = next(got.size());
    if (std::memcmp(got.data(), wanted.data(), wanted.size()) != 0) {
      throw std::runtime_error("TLS delivered the wrong bytes");
    }
    got = got.subspan(wanted.size());
  }
}

}  // namespace bench
