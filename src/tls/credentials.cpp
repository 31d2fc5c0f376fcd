#include "credentials.hpp"

#include <string>
#include <system_error>

#include <weft/tls/errors.hpp>

#include "pem.hpp"

namespace weft::detail {
namespace {

void require_match(const tls_credentials& loaded, const pem_source& chain, const pem_source& key) {
  if (X509_check_private_key(loaded.leaf.get(), loaded.key.get()) == 1) return;
  std::string what = "weft: load " + key.name() + " for " + chain.name();
  for (int i = 0; i < sk_X509_num(loaded.others.get()); ++i) {
    if (X509_check_private_key(sk_X509_value(loaded.others.get(), i), loaded.key.get()) == 1) {
      what += " (the key's own certificate must come first)";
      break;
    }
  }
  take_openssl_error();
  throw std::system_error(tls::errc::key_mismatch, what);
}

std::shared_ptr<const tls_credentials> load_certificate(const pem_source& chain,
                                                        const pem_source& key,
                                                        std::string_view passphrase) {
  auto loaded = std::make_shared<tls_credentials>();
  loaded->others = chain.certificates();
  loaded->leaf.reset(sk_X509_shift(loaded->others.get()));
  loaded->key = key.private_key(passphrase);
  require_match(*loaded, chain, key);
  // A key or a signature that is too weak should fail now, and not in each handshake.
  const openssl_ptr<SSL_CTX> context = make_ssl_context(TLS_method());
  const openssl_ptr<SSL> trial = own(SSL_new(context.get()));
  if (!loaded->present_on(trial.get())) chain.refuse(reason_for(take_openssl_error()));
  return loaded;
}

std::shared_ptr<const tls_credentials> load_roots(const pem_source& source) {
  auto loaded = std::make_shared<tls_credentials>();
  loaded->others = source.certificates();
  return loaded;
}

}  // namespace

bool tls_credentials::present_on(SSL* connection) const noexcept {
  return SSL_use_cert_and_key(connection, leaf.get(), key.get(), others.get(), 1) == 1;
}

void tls_credentials::trust_in(SSL_CTX* context) const {
  X509_STORE* const store = SSL_CTX_get_cert_store(context);
  for (int i = 0; i < sk_X509_num(others.get()); ++i) {
    check_openssl(X509_STORE_add_cert(store, sk_X509_value(others.get(), i)) == 1);
  }
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
}

}  // namespace weft::detail

namespace weft::tls {

using detail::pem_source;

certificate certificate::from_files(const std::filesystem::path& chain,
                                    const std::filesystem::path& key, std::string_view passphrase) {
  const pem_source chain_text(chain);
  return certificate(detail::load_certificate(chain_text, pem_source(key), passphrase));
}

certificate certificate::from_pem(std::string_view chain, std::string_view key,
                                  std::string_view passphrase) {
  return certificate(detail::load_certificate(pem_source("the chain", chain),
                                              pem_source("the key", key), passphrase));
}

trusted_roots trusted_roots::from_file(const std::filesystem::path& path) {
  return trusted_roots(detail::load_roots(pem_source(path)));
}

trusted_roots trusted_roots::from_pem(std::string_view text) {
  return trusted_roots(detail::load_roots(pem_source("the roots", text)));
}

}  // namespace weft::tls
