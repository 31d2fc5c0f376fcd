#include <openssl/err.h>
#include <openssl/ssl.h>

#include <optional>
#include <string_view>
#include <vector>

#include "tls_support.hpp"

namespace weft::testing::io_tests::handshakes {
namespace {

constexpr std::array versions{TLS1_2_VERSION, TLS1_3_VERSION};

/// The handshake of a client that trusts the test root with a server that presents `own`.
task<secured> meet_server(identity own, const char* host = "localhost") {
  const tls::client_options client = trusting();
  const tls::server_options server = presenting(own);
  co_return co_await meet(client, server, host);
}

task<secured> meet_server_for(identity::request wanted, const char* host = "localhost") {
  return meet_server(test_root().issue(wanted), host);
}

IO_TEST(TlsHandshake, VerifiesANameOrAnAddressAndSendsOnlyANameAsSni) {
  for (const char* host : {"localhost", "localhost.", "127.0.0.1", "::1", "[::1]", "::1%lo"}) {
    const secured met = co_await meet_server(test_server(), host);
    EXPECT_EQ(met.client_failure.what, "") << host;
    EXPECT_EQ(met.client.peer_subject(), "CN=localhost");
    EXPECT_EQ(met.server.server_name(), host[0] == 'l' ? "localhost" : "");
    EXPECT_EQ(met.server.peer_subject(), "");
    EXPECT_EQ(SSL_version(met.client.native_handle()), TLS1_3_VERSION);
  }
}

IO_TEST(TlsHandshake, ACertificateOutsideItsTimeIsRefusedAndTheServerIsTold) {
  const secured late = co_await meet_server_for({.from = -48h, .until = -24h});
  EXPECT_EQ(late.client_failure.code, tls::errc::certificate_expired);
  EXPECT_THAT(late.client_failure.what, HasSubstr("localhost at a memory stream"));
  EXPECT_THAT(late.client_failure.what, HasSubstr("certificate has expired"));
  EXPECT_EQ(late.server_failure.code, tls::errc::refused_by_peer);
  EXPECT_THAT(late.server_failure.what, HasSubstr("certificate expired"));

  const secured early = co_await meet_server_for({.from = 24h, .until = 48h});
  EXPECT_EQ(early.client_failure.code, tls::errc::certificate_expired);
  EXPECT_THAT(early.client_failure.what, HasSubstr("not yet valid"));
}

IO_TEST(TlsHandshake, ACertificateForAnotherHostIsRefused) {
  for (const char* host : {"example.test", "127.0.0.2", "sub.localhost"}) {
    const secured met = co_await meet_server(test_server(), host);
    EXPECT_EQ(met.client_failure.code, tls::errc::name_mismatch) << host;
    EXPECT_THAT(met.client_failure.what, HasSubstr(host));
  }
  const secured by_subject = co_await meet_server_for({.hosts = "email:someone@example.test"});
  EXPECT_THAT(by_subject.client_failure.what, HasSubstr("no subjectAltName"));
  const identity wild = test_root().issue({.name = "x", .hosts = "DNS:*.a.test,DNS:w*.b.test"});
  for (const char* host : {"www.a.test", "a.test", "x.y.a.test", "www.b.test"}) {
    const secured met = co_await meet_server(wild, host);
    EXPECT_EQ(met.client.is_open(), std::string_view(host) == "www.a.test") << host;
  }
}

IO_TEST(TlsHandshake, AChainMustLeadToATrustedRoot) {
  const secured own = co_await meet_server(identity::self_signed({}));
  EXPECT_EQ(own.client_failure.code, tls::errc::certificate_untrusted);
  EXPECT_THAT(own.client_failure.what, HasSubstr("self-signed"));

  const identity middle = test_root().issue({.name = "middle", .hosts = nullptr});
  identity leaf = middle.issue({});
  const secured broken = co_await meet_server(leaf);
  EXPECT_EQ(broken.client_failure.code, tls::errc::certificate_untrusted);
  EXPECT_THAT(broken.client_failure.what, HasSubstr("issuer"));

  const tls::client_options pinned = trusting(middle);
  const tls::server_options alone = presenting(leaf);
  const secured partial = co_await meet(pinned, alone);
  EXPECT_EQ(partial.client_failure.what, "");

  leaf.chain += middle.chain;
  const secured whole = co_await meet_server(leaf);
  EXPECT_EQ(whole.client_failure.what, "");
}

IO_TEST(TlsHandshake, OnlyTheInsecureOptionAcceptsWhatTheSystemDoesNotTrust) {
  const tls::server_options server = presenting();
  tls::client_options client;
  const secured by_default = co_await meet(client, server);
  EXPECT_EQ(by_default.client_failure.code, tls::errc::certificate_untrusted);
  client.insecure_skip_verification = true;
  const secured insecure = co_await meet(client, server, "other.test");
  EXPECT_EQ(insecure.client_failure.what, "");
}

TEST(TlsHandshake, AHostThatWouldWeakenTheCheckIsRefused) {
  const tls::client_context client(trusting());
  using namespace std::string_view_literals;
  for (const std::string_view host :
       {""sv, "."sv, ".test"sv, "127.0.0.1."sv, "localhost\0x"sv, "127.0.0.1%\0"sv,
        "localhost:443"sv, "https://a"sv, "*.test"sv, "bücher.test"sv}) {
    EXPECT_THROW(static_cast<void>(tls::connect(client, memory_stream::pair().first, host)),
                 std::invalid_argument)
        << host;
  }
}

IO_TEST(TlsHandshake, NeitherSideSpeaksTlsBeforeOnePointTwo) {
  const auto make_old = [](SSL_CTX* context) {
    SSL_CTX_set_min_proto_version(context, TLS1_VERSION);
    SSL_CTX_set_max_proto_version(context, TLS1_1_VERSION);
    SSL_CTX_set_cipher_list(context, "ALL:@SECLEVEL=0");
  };
  for (const bool is_client_old : {true, false}) {
    const tls::client_context client(trusting());
    const tls::server_context server(presenting());
    make_old(is_client_old ? client.native_handle() : server.native_handle());
    const secured met = co_await meet(client, server);
    EXPECT_EQ(met.server_failure.code, tls::errc::protocol_error);
    EXPECT_THAT(met.client_failure.what, HasSubstr("protocol version"));
    SSL_CTX* const current = is_client_old ? server.native_handle() : client.native_handle();
    EXPECT_EQ(SSL_CTX_get_min_proto_version(current), TLS1_2_VERSION);
  }
}

IO_TEST(TlsHandshake, APeerThatSpeaksSomethingElseIsNamed) {
  const tls::client_context client(trusting());
  const tls::server_context server(presenting());
  for (const std::string_view text : {"GET / HTTP/1.1\r\n", "DELETE /x HTTP/1.1\r\n",
                                      "HTTP/1.1 400 Bad\r\n", "SSH-2.0-OpenSSH\r\n"}) {
    auto ends = memory_stream::pair({.max_read_size = 2});
    co_await ends.first.write_all(text);
    task<tls::stream> handshake = text.starts_with("HTTP")
                                      ? tls::connect(client, std::move(ends.second), "localhost")
                                      : tls::accept(server, std::move(ends.second));
    const failure seen = co_await failure_of(std::move(handshake));
    EXPECT_EQ(seen.code, tls::errc::not_tls) << text;
    EXPECT_EQ(seen.what.find("plain HTTP") == std::string::npos, text.starts_with("SSH")) << text;
    EXPECT_EQ(ERR_peek_error(), 0U);
  }
}

IO_TEST(TlsHandshake, AlpnTakesTheServersBestAndRefusesAClientWithNoneOfThem) {
  tls::client_options client = trusting();
  tls::server_options server = presenting();
  server.alpn = {"h2", "http/1.1"};
  const secured silent = co_await meet(client, server);
  EXPECT_EQ(silent.server.alpn(), "");

  client.alpn = {"http/1.1", "h2"};
  const secured agreed = co_await meet(client, server);
  EXPECT_EQ(agreed.client.alpn(), "h2");
  EXPECT_EQ(agreed.server.alpn(), "h2");

  client.alpn = {"smtp"};
  const secured refused = co_await meet(client, server);
  EXPECT_EQ(refused.client_failure.code, tls::errc::refused_by_peer);
  EXPECT_THAT(refused.server_failure.what, HasSubstr("no application protocol"));
}

IO_TEST(TlsHandshake, SniPicksTheFirstCertificateForTheNameOrElseTheFirstOfAll) {
  tls::server_options options = presenting();
  for (const char* name : {"second", "third"}) {
    options.certificates.push_back(
        test_root().issue({.name = name, .hosts = "DNS:*.b.test"}).certificate());
  }
  const tls::server_context server(options);
  for (const int version : versions) {
    const tls::client_context client({.insecure_skip_verification = true});
    SSL_CTX_set_max_proto_version(client.native_handle(), version);
    for (const std::string host : {"www.b.test", "unknown.test", "127.0.0.1"}) {
      const secured met = co_await meet(client, server, host.c_str());
      EXPECT_EQ(met.client.peer_subject(), host == "www.b.test" ? "CN=second" : "CN=localhost");
    }
  }
}

IO_TEST(TlsHandshake, AClientGetsTheTypeOfKeyThatItCanUseWithOrWithoutSni) {
  tls::server_options options = presenting();
  options.certificates.push_back(
      test_root().issue({.name = "rsa", .rsa_bits = 2048}).certificate());
  const tls::server_context server(options);
  const tls::client_context client(trusting());
  SSL_CTX_set1_sigalgs_list(client.native_handle(), "RSA-PSS+SHA256");
  for (const char* host : {"localhost", "127.0.0.1"}) {
    const secured met = co_await meet(client, server, host);
    EXPECT_EQ(met.client.peer_subject(), "CN=rsa");
  }
}

IO_TEST(TlsHandshake, AClientRefusesASuiteWithCbc) {
  const tls::client_context client(trusting());
  const tls::server_context server(presenting());
  SSL_CTX_set_max_proto_version(server.native_handle(), TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(server.native_handle(), "ECDHE-ECDSA-AES128-SHA");
  const secured met = co_await meet(client, server);
  EXPECT_THAT(met.server_failure.what, HasSubstr("no shared cipher"));
}

task<> write_and_leave(task<tls::stream> connecting) {
  tls::stream peer = co_await connecting;
  co_await peer.write_all("report");
  co_await peer.close();
}

IO_TEST(TlsHandshake, AClientThatOnlyWritesLearnsAtItsCloseThatItWasRefused) {
  tls::server_options options = presenting();
  options.client_roots = test_root().roots();
  const tls::server_context server(options);
  const tls::client_context client(trusting());
  connection plain = co_await connect_on_loopback();
  const auto both = co_await when_all(
      failure_of(write_and_leave(tls::connect(client, std::move(plain.client), "localhost"))),
      failure_of(tls::accept(server, std::move(plain.server))));
  EXPECT_EQ(std::get<0>(both).code, tls::errc::refused_by_peer);
}

IO_TEST(TlsHandshake, ClientCertificatesAreRequiredUnlessOptionalAndAlwaysVerified) {
  const identity staff = identity::authority("staff");
  tls::server_options server = presenting();
  server.client_roots = staff.roots();
  for (const bool is_optional : {false, true}) {
    server.client_certificate_optional = is_optional;
    tls::client_options client = trusting();
    const secured without = co_await meet(client, server);
    EXPECT_EQ(without.server.is_open(), is_optional);
    if (!is_optional) {
      EXPECT_EQ(without.server_failure.code, tls::errc::certificate_untrusted);
      EXPECT_THAT(without.client_failure.what, HasSubstr("certificate required"));
    }

    client.certificate = test_server().certificate();
    const secured stranger = co_await meet(client, server);
    EXPECT_EQ(stranger.server_failure.code, tls::errc::certificate_untrusted);
    EXPECT_EQ(stranger.client_failure.code, tls::errc::refused_by_peer);

    client.certificate = staff.issue({.name = "zoë,CN=root\n"}).certificate();
    const secured known = co_await meet(client, server);
    EXPECT_EQ(known.server.peer_subject(), "CN=zoë\\,CN=root\\0A");
  }
}

IO_TEST(TlsHandshake, ASessionResumesWithTheSameHostAndKeepsBothIdentities) {
  tls::client_options connecting = trusting();
  connecting.certificate = test_root().issue({.name = "alice"}).certificate();
  tls::server_options accepting = presenting();
  accepting.client_roots = test_root().roots();
  const tls::server_context server(accepting);
  for (const int version : versions) {
    const tls::client_context client(connecting);
    SSL_CTX_set_max_proto_version(client.native_handle(), version);
    for (int i = 0; i < 5; ++i) {
      const secured met = co_await meet(client, server);
      EXPECT_EQ(met.client.is_resumed(), i > 0) << version;
      EXPECT_EQ(met.server.is_resumed(), i > 0);
      EXPECT_EQ(met.server.peer_subject(), "CN=alice");
      EXPECT_EQ(met.server.server_name(), "localhost");
    }
    const secured other = co_await meet(client, server, "other.test");
    EXPECT_EQ(other.client_failure.code, tls::errc::name_mismatch);
  }
}

IO_TEST(TlsHandshake, NeitherSideResumesWithAPeerWhoseCertificateHasExpired) {
  const identity expired = test_root().issue({.from = -48h, .until = -24h});
  for (const bool is_clients : {false, true}) {
    tls::client_options connecting = trusting();
    connecting.certificate = (is_clients ? expired : test_server()).certificate();
    tls::server_options accepting = presenting(is_clients ? test_server() : expired);
    accepting.client_roots = test_root().roots();
    const tls::client_context client(connecting);
    const tls::server_context server(accepting);
    // The first handshake is judged as if it were still valid.
    X509_VERIFY_PARAM* const rules =
        SSL_CTX_get0_param(is_clients ? server.native_handle() : client.native_handle());
    X509_VERIFY_PARAM_set_flags(rules, X509_V_FLAG_NO_CHECK_TIME);
    const secured first = co_await meet(client, server);
    EXPECT_TRUE(first.client.is_open() && first.server.is_open());
    X509_VERIFY_PARAM_clear_flags(rules, X509_V_FLAG_NO_CHECK_TIME);
    const secured later = co_await meet(client, server);
    EXPECT_EQ((is_clients ? later.server_failure : later.client_failure).code,
              tls::errc::certificate_expired);
  }
}

IO_TEST(TlsHandshake, AReplacedCertificateReachesEveryNewConnectionAndSparesOpenOnes) {
  for (const int version : versions) {
    const tls::client_context client(trusting());
    SSL_CTX_set_max_proto_version(client.native_handle(), version);
    tls::server_context server(presenting());
    secured before = co_await meet(client, server);

    EXPECT_THROW(server.replace_certificates({}), std::invalid_argument);
    server.replace_certificates({test_root().issue({.name = "renewed"}).certificate()});
    for (int i = 0; i < 2; ++i) {
      const secured after = co_await meet(client, server);
      EXPECT_EQ(after.client.peer_subject(), "CN=renewed");
      EXPECT_EQ(after.client.is_resumed(), i > 0);
    }
    co_await before.server.write_all("still here");
    co_await before.server.shutdown_write();
    const std::string text = co_await read_all(before.client);
    EXPECT_EQ(text, "still here");
  }
}

TEST(TlsHandshake, AcceptGivesUpOnAStalledClientAtItsLimitAndClosesTheTransport) {
  const tls::server_context server(presenting());
  auto ends = memory_stream::pair();
  test_executor executor;
  const auto start = executor.now();
  executor.block_on(ends.first.write_all("\x16\x03\x01\x01"));
  const failure seen = executor.block_on(failure_of(tls::accept(server, std::move(ends.second))));
  EXPECT_EQ(seen.code, std::errc::timed_out);
  EXPECT_THAT(seen.what, HasSubstr("handshake_timeout"));
  EXPECT_EQ(executor.now() - start, 10s);
  EXPECT_EQ(executor.block_on(read_all(ends.first)), "");
}

IO_TEST(TlsHandshake, CanBeCancelled) {
  const tls::client_context client(trusting());
  connection plain = co_await connect_on_loopback();
  task<tls::stream> connecting = tls::connect(client, std::move(plain.client), "localhost");
  const failure seen = co_await failure_of(with_timeout(std::move(connecting), 1ms));
  EXPECT_EQ(seen.kind, failure::timeout);
  EXPECT_EQ(seen.bytes, 0U);
  co_await read_all(plain.server);  // It ends, so the client has closed.
}

task<std::string> serve_starttls(tcp_stream peer, const tls::server_context& context) {
  buffered_reader plain(peer);
  const std::optional<std::string> command = co_await plain.read_line();
  EXPECT_EQ(command, "STARTTLS");
  co_await peer.write_all("go ahead\n");
  tls::stream secret = co_await tls::accept(context, std::move(peer));
  co_return co_await read_all(secret);
}

task<> ask_for_starttls(tcp_stream peer, const tls::client_context& context) {
  co_await peer.write_all("STARTTLS\ninjected\n");
  co_await read_text(peer, 9);
  tls::stream secret = co_await tls::connect(context, std::move(peer), "localhost");
  co_await secret.write_all("secret\n");
  co_await secret.close();
}

IO_TEST(TlsHandshake, StartTlsLetsNoPlainTextIntoTheSecuredStream) {
  const tls::client_context client(trusting());
  const tls::server_context server(presenting());
  connection plain = co_await connect_on_loopback();
  const auto both = co_await when_all(serve_starttls(std::move(plain.server), server),
                                      ask_for_starttls(std::move(plain.client), client));
  EXPECT_EQ(std::get<0>(both), "secret\n");
}

TEST(TlsContext, OptionsThatCannotWorkAreRefused) {
  EXPECT_THROW(tls::server_context{tls::server_options()}, std::invalid_argument);
  EXPECT_THROW(tls::client_context({.alpn = {""}}), std::invalid_argument);
  EXPECT_THROW(tls::client_context({.alpn = {std::string(256, 'x')}}), std::invalid_argument);
  EXPECT_THROW(
      tls::client_context({.roots = test_root().roots(), .insecure_skip_verification = true}),
      std::invalid_argument);
  const std::vector own{test_server().certificate()};
  EXPECT_THROW(tls::server_context({.certificates = own, .client_certificate_optional = true}),
               std::invalid_argument);
  EXPECT_THROW(tls::server_context({.certificates = own, .handshake_timeout = 0s}),
               std::invalid_argument);
}

}  // namespace
}  // namespace weft::testing::io_tests::handshakes
