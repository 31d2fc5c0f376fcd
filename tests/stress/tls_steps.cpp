// Steps on TLS, in memory so that they also run in virtual time.

#include "stress/branch.hpp"

#ifdef WEFT_STRESS_HAS_TLS

#include <openssl/ssl.h>

#include <array>
#include <chrono>
#include <system_error>
#include <utility>

#include <weft/tls.hpp>

#include "stress/transfer.hpp"
#include "tls/authority.hpp"

namespace weft::stress {
namespace {

struct tls_contexts {
  tls_contexts() {
    // Saved sessions would outlast the round, and look like a leak.
    SSL_CTX_set_session_cache_mode(client.native_handle(), SSL_SESS_CACHE_OFF);
  }

  testing::identity own = testing::identity::self_signed({});
  tls::client_context client{{.roots = own.roots()}};
  tls::server_context server{
      {.certificates = {own.certificate()}, .handshake_timeout = std::chrono::hours(1)}};
};

const tls_contexts contexts;  // Before the first round, for the same reason.

task<> transfer_on(branch self, tls::stream& sink, tls::stream& source) {
  co_await transfer(self, sink, source);
}

task<> read_until_end(tls::stream& source) {
  std::array<char, 1> room{};
  try {
    const std::size_t count = co_await source.read_some(room);
    check(count == 0, "nothing follows the last byte");
  } catch (const std::system_error& error) {
    check(error.code() == std::errc::bad_file_descriptor || error.code() == tls::errc::truncated,
          "a close ends the pending read");
  }
}

task<> close_later(tls::stream& target, random_source rng) {
  co_await random_delay(rng);
  co_await target.close();
}

}  // namespace

task<> talk_over_tls(branch self) {
  auto ends = io::memory_stream::pair({.capacity = self.rng.between(2048, 32'768)});
  // Shielded, since a handshake that is cancelled closes its end, which fails the other.
  auto [client, server] =
      co_await shield(when_all(tls::connect(contexts.client, std::move(ends.first), "localhost"),
                               tls::accept(contexts.server, std::move(ends.second))));
  co_await when_all(transfer_on(self.child(2), client, server),
                    transfer_on(self.child(2), server, client));
  co_await when_all(read_until_end(client),
                    elsewhere(self.shared, self.rng.split(), close_later(client, self.rng.split())),
                    close_later(server, self.rng.split()));
}

}  // namespace weft::stress

#endif
