#include "pem.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <system_error>
#include <utility>

#include <weft/tls/errors.hpp>

namespace weft::detail {
namespace {

/// Twenty times a system's bundle of roots.
constexpr std::size_t most_pem_bytes = std::size_t{4} << 20U;
constexpr std::string_view begin_mark = "-----BEGIN ";

struct passphrase_request {
  std::string_view passphrase;
  bool was_made = false;
};

int give_passphrase(char* room, int size, int /*is_writing*/, void* asked) noexcept {
  auto& request = *static_cast<passphrase_request*>(asked);
  request.was_made = true;
  if (request.passphrase.empty() || std::ssize(request.passphrase) > size) return -1;
  return static_cast<int>(request.passphrase.copy(room, request.passphrase.size()));
}

/// OpenSSL passes over a block that does not begin a line, as after a byte-order mark, an indent, a
/// lone CR or a file that `cat` has joined without a newline. That would drop part of a chain.
std::string with_plain_lines(std::string_view text) {
  std::string plain;
  plain.reserve(2 * text.size());  // So that no copy of a key is left in freed memory.
  for (; !text.empty(); text.remove_prefix(1)) {
    const char next = text.front();
    const bool is_indent = (next == ' ' || next == '\t') && plain.ends_with('\n');
    if (is_indent || text.starts_with("\r\n")) continue;
    if (text.starts_with(begin_mark)) plain += '\n';
    plain += next == '\r' ? '\n' : next;
  }
  return plain;
}

}  // namespace

pem_source::pem_source(std::string name, std::string_view text) : name_(std::move(name)) {
  take(text);
}

pem_source::pem_source(const std::filesystem::path& path) : name_(path.native()) {
  const auto fail = [this](int code) {
    throw std::system_error(code, std::system_category(), "weft: read " + name_);
  };
  if (name_.find('\0') != std::string::npos) {
    throw std::invalid_argument("weft: a path must not hold a NUL byte");
  }
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "re"),
                                                             &std::fclose);
  if (file == nullptr) fail(errno);
  // Not by its size, which a pipe does not have. Only the pages that are read into take memory.
  // NOLINTNEXTLINE(*-avoid-c-arrays)
  const auto room = std::make_unique_for_overwrite<char[]>(most_pem_bytes + 1);
  const std::size_t size = std::fread(room.get(), 1, most_pem_bytes + 1, file.get());
  if (std::ferror(file.get()) != 0) fail(errno);
  take({room.get(), size});
  OPENSSL_cleanse(room.get(), size);
}

void pem_source::take(std::string_view text) {
  prepare_openssl();
  if (text.size() > most_pem_bytes) refuse("it is larger than 4 MiB");
  if (text.empty()) refuse("it is empty");
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    refuse("it is UTF-16; save it as ASCII or UTF-8");
  }
  if (text.find(begin_mark) == std::string_view::npos) {
    refuse(text.front() == V_ASN1_SEQUENCE + V_ASN1_CONSTRUCTED
               ? "it looks like DER or PKCS #12; convert it to PEM"
               : "it is not PEM, having no -----BEGIN line");
  }
  text_ = with_plain_lines(text);
}

pem_source::~pem_source() { OPENSSL_cleanse(text_.data(), text_.size()); }

void pem_source::refuse(std::string_view cause) const {
  take_openssl_error();
  throw std::system_error(tls::errc::invalid_pem,
                          "weft: load " + name_ + " (" + std::string(cause) + ")");
}

openssl_ptr<BIO> pem_source::open() const {
  return own(BIO_new_mem_buf(text_.data(), static_cast<int>(text_.size())));
}

openssl_ptr<STACK_OF(X509)> pem_source::certificates() const {
  const openssl_ptr<BIO> text = open();
  openssl_ptr<STACK_OF(X509)> found = own(sk_X509_new_null());
  passphrase_request none;
  while (
      openssl_ptr<X509> next{PEM_read_bio_X509_AUX(text.get(), nullptr, give_passphrase, &none)}) {
    check_openssl(sk_X509_push(found.get(), next.get()) > 0);
    static_cast<void>(next.release());  // NOLINT(bugprone-unused-return-value): the stack has it.
  }
  const unsigned long error = take_openssl_error();
  const int count = sk_X509_num(found.get());
  if (ERR_GET_LIB(error) != ERR_LIB_PEM || ERR_GET_REASON(error) != PEM_R_NO_START_LINE) {
    refuse("certificate " + std::to_string(count + 1) + " is damaged: " + reason_for(error));
  }
  if (count == 0) refuse("it holds no certificate");
  return found;
}

openssl_ptr<EVP_PKEY> pem_source::private_key(std::string_view passphrase) const {
  const openssl_ptr<BIO> text = open();
  passphrase_request request{.passphrase = passphrase};
  openssl_ptr<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(text.get(), nullptr, give_passphrase, &request));
  take_openssl_error();
  if (key != nullptr) return key;
  if (request.was_made) {
    refuse(passphrase.empty() ? "the key is encrypted, and needs a passphrase"
                              : "the passphrase is wrong");
  }
  refuse(text_.find("PRIVATE KEY-----") == std::string::npos
             ? "it holds no private key"
             : "the private key is damaged, or of a kind that OpenSSL cannot read");
}

}  // namespace weft::detail
