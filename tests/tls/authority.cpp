#include "authority.hpp"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <atomic>
#include <memory>
#include <stdexcept>

namespace weft::testing {
namespace {

template <class T>
std::unique_ptr<T, void (*)(T*)> owned_by_test(T* made, void (*release)(T*)) {
  if (made == nullptr) throw std::runtime_error("OpenSSL could not make a test certificate");
  return {made, release};
}

auto pem_input(const std::string& text) {
  return owned_by_test(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_vfree);
}

template <class Write>
std::string pem_output(Write write) {
  const auto text = owned_by_test(BIO_new(BIO_s_mem()), BIO_vfree);
  write(text.get());
  char* start = nullptr;
  const long size = BIO_get_mem_data(text.get(), &start);
  return {start, start + size};
}

void add_extension(X509* certificate, int kind, const char* value) {
  const auto made =
      owned_by_test(X509V3_EXT_nconf_nid(nullptr, nullptr, kind, value), X509_EXTENSION_free);
  X509_add_ext(certificate, made.get(), -1);
}

}  // namespace

identity identity::make(const request& wanted, const identity* issuer) {
  static std::atomic<long> serial{0};
  const auto key = owned_by_test(
      wanted.rsa_bits != 0 ? EVP_RSA_gen(wanted.rsa_bits) : EVP_EC_gen("P-256"), EVP_PKEY_free);
  const auto made = owned_by_test(X509_new(), X509_free);
  X509_set_version(made.get(), X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(made.get()), ++serial);
  X509_gmtime_adj(X509_getm_notBefore(made.get()), std::chrono::seconds(wanted.from).count());
  X509_gmtime_adj(X509_getm_notAfter(made.get()), std::chrono::seconds(wanted.until).count());
  X509_set_pubkey(made.get(), key.get());
  X509_NAME_add_entry_by_txt(X509_get_subject_name(made.get()), "CN", MBSTRING_UTF8,
                             reinterpret_cast<const unsigned char*>(wanted.name), -1, -1, 0);
  if (wanted.hosts != nullptr) {
    add_extension(made.get(), NID_subject_alt_name, wanted.hosts);
  } else {
    add_extension(made.get(), NID_basic_constraints, "critical,CA:TRUE");
  }

  if (issuer == nullptr) {
    X509_set_issuer_name(made.get(), X509_get_subject_name(made.get()));
    X509_sign(made.get(), key.get(), EVP_sha256());
  } else {
    const auto above = owned_by_test(
        PEM_read_bio_X509(pem_input(issuer->chain).get(), nullptr, nullptr, nullptr), X509_free);
    const auto signer = owned_by_test(
        PEM_read_bio_PrivateKey(pem_input(issuer->key).get(), nullptr, nullptr, nullptr),
        EVP_PKEY_free);
    X509_set_issuer_name(made.get(), X509_get_subject_name(above.get()));
    X509_sign(made.get(), signer.get(), EVP_sha256());
  }
  return {pem_output([&](BIO* text) { PEM_write_bio_X509(text, made.get()); }),
          pem_output([&](BIO* text) {
            PEM_write_bio_PrivateKey(text, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
          })};
}

}  // namespace weft::testing
