#include <openssl/err.h>
#include <openssl/pem.h>

#include <fstream>

#include "tls_support.hpp"

namespace weft::testing::io_tests::certificates {
namespace {

class TlsCertificate : public ::testing::Test {
 protected:
  failure load(std::string_view chain, std::string_view key, std::string_view passphrase = {}) {
    std::ofstream(folder_ / "chain.pem") << chain;
    std::ofstream(folder_ / "key.pem") << key;
    return load_files(folder_ / "chain.pem", folder_ / "key.pem", passphrase);
  }

  /// If they load, a client must accept them.
  static failure load_files(const std::filesystem::path& chain, const std::filesystem::path& key,
                            std::string_view passphrase = {}) {
    try {
      const tls::server_options server{
          .certificates = {tls::certificate::from_files(chain, key, passphrase)}};
      return sync_wait(meet(trusting(), server)).client_failure;
    } catch (...) {
      EXPECT_EQ(ERR_peek_error(), 0U);
      return failure(std::current_exception());
    }
  }

  void expect_refused(std::string_view chain, std::string_view key, const char* cause) {
    const failure seen = load(chain, key);
    EXPECT_EQ(seen.code, tls::errc::invalid_pem) << cause;
    EXPECT_THAT(seen.what, HasSubstr(cause));
  }

  scratch_folder folder_;
  const identity middle_ = test_root().issue({.name = "middle", .hosts = nullptr});
  const identity leaf_ = middle_.issue({});
  const std::string chain_ = leaf_.chain + middle_.chain;
};

std::string with_endings(std::string_view text, std::string_view ending) {
  std::string changed;
  for (const char each : text) changed += each == '\n' ? ending : std::string_view(&each, 1);
  return changed;
}

TEST_F(TlsCertificate, LoadsFilesAsEditorsAndOtherToolsSaveThem) {
  const std::string mark = "\xef\xbb\xbf";
  EXPECT_EQ(load(chain_, leaf_.key).what, "");
  EXPECT_EQ(load(with_endings(chain_, "\r\n"), with_endings(leaf_.key, "\r\n")).what, "");
  EXPECT_EQ(load(with_endings(chain_, "\r"), with_endings(leaf_.key, "\r")).what, "");
  EXPECT_EQ(load(with_endings(chain_, " \n"), with_endings(leaf_.key, " \n")).what, "");
  EXPECT_EQ(load(mark + leaf_.chain + mark + middle_.chain, mark + leaf_.key).what, "");
  EXPECT_EQ(load(leaf_.chain + "  " + with_endings(middle_.chain, "\n  "), leaf_.key).what, "");
  EXPECT_EQ(load("Bag Attributes\n\n" + chain_.substr(0, chain_.size() - 1), leaf_.key).what, "");
  EXPECT_EQ(load(leaf_.key + chain_, chain_ + leaf_.key).what, "");
  // As `cat` joins files that have no final newline.
  EXPECT_EQ(load(leaf_.chain.substr(0, leaf_.chain.size() - 1) + middle_.chain, leaf_.key).what,
            "");
}

TEST_F(TlsCertificate, AKeyThatDoesNotMatchNamesBothFiles) {
  const failure other = load(chain_, test_server().key);
  EXPECT_EQ(other.code, tls::errc::key_mismatch);
  EXPECT_THAT(other.what, HasSubstr("key.pem for " + (folder_ / "chain.pem").string()));
  EXPECT_THAT(load(middle_.chain + leaf_.chain, leaf_.key).what, HasSubstr("must come first"));
}

TEST_F(TlsCertificate, WhatCannotBeUsedIsRefusedWithItsCause) {
  expect_refused("", leaf_.key, "chain.pem (it is empty");
  expect_refused(leaf_.key, chain_, "chain.pem (it holds no certificate");
  expect_refused(chain_, chain_, "key.pem (it holds no private key");
  expect_refused(chain_.substr(0, chain_.size() - 100), leaf_.key, "certificate 2 is damaged");
  expect_refused(chain_, leaf_.key.substr(0, 100), "key is damaged");
  expect_refused("\x30\x82\x01\x0a", leaf_.key, "DER");
  expect_refused("\xff\xfe-", leaf_.key, "UTF-16");
  expect_refused("/etc/ssl/site.pem", leaf_.key, "not PEM");
  const identity weak = middle_.issue({.rsa_bits = 512});
  expect_refused(weak.chain, weak.key, "key too small");

  EXPECT_THAT(load_files("/dev/zero", "/dev/zero").what, HasSubstr("larger than 4 MiB"));
  const failure missing = load_files(folder_ / "chain.pem", folder_ / "absent.pem");
  EXPECT_EQ(missing.code, std::errc::no_such_file_or_directory);
  EXPECT_THAT(missing.what, HasSubstr("absent.pem"));
  EXPECT_EQ(load_files(folder_ / ".", folder_ / "key.pem").code, std::errc::is_a_directory);
}

TEST_F(TlsCertificate, AnEncryptedKeyNeedsItsPassphraseAndNeverPrompts) {
  BIO* const text = BIO_new(BIO_s_mem());
  BIO_puts(text, leaf_.key.c_str());
  EVP_PKEY* const key = PEM_read_bio_PrivateKey(text, nullptr, nullptr, nullptr);
  PEM_write_bio_PKCS8PrivateKey(text, key, EVP_aes_128_cbc(), "sesame", 6, nullptr, nullptr);
  std::string locked(1000, '\0');
  locked.resize(static_cast<std::size_t>(BIO_read(text, locked.data(), 1000)));
  EVP_PKEY_free(key);
  BIO_free(text);

  EXPECT_THAT(load(chain_, locked).what, HasSubstr("needs a passphrase"));
  EXPECT_THAT(load(chain_, locked, "barley").what, HasSubstr("passphrase is wrong"));
  EXPECT_EQ(load(chain_, locked, "sesame").what, "");
}

}  // namespace
}  // namespace weft::testing::io_tests::certificates
