// Steps on TLS, in memory so that they also run in virtual time.

#include "stress/branch.hpp"

#ifdef WEFT_STRESS_HAS_TLS

#include <openssl/ssl.h>

#include <array>
#include <chrono>
#include <optional>
#include <stop_token>
#include <string>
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

  // ECDSA signatures vary in length, and with them the reads of a handshake that a seed repeats.
  testing::identity own = testing::identity::self_signed({.rsa_bits = 2048});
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

/// Drops the stream at once, so the other end may fail even if neither was cut short.
task<> shake_hands(task<tls::stream> handshake) {
  const stays_home guard;
  try {
    const tls::stream secured = co_await handshake;
    check(secured.is_open(), "a handshake that returns has succeeded");
  } catch (const std::system_error& error) {
    check(error.code() == tls::errc::truncated || error.code() == std::errc::broken_pipe,
          error.what());
  }
}

/// A listener of the user's own, which has no `close`.
struct memory_listener {
  task<io::memory_stream> accept() {
    std::optional<io::memory_stream> next = co_await backlog.receive();
    co_return std::move(next).value_or(io::memory_stream());
  }

  channel<io::memory_stream> backlog{unbounded};
};

task<> greet_and_see_off(tls::stream peer, std::stop_token draining) {
  const stays_home guard;
  co_await peer.write_all("hi\n");
  co_await select(draining);
  co_await peer.write_all("bye");
}

task<> stay_until_drained(memory_listener& listener, latch& greeted, std::stop_source& drain,
                          random_source rng) {
  const stays_home guard;
  co_await random_delay(rng.split());
  auto ends = io::memory_stream::pair({.max_read_size = rng.between(16, 4096)});
  co_await listener.backlog.send(std::move(ends.second));
  tls::stream peer = co_await tls::connect(contexts.client, std::move(ends.first), "localhost");
  io::buffered_reader reader(peer);
  const std::optional<std::string> greeting = co_await reader.read_line();
  check(greeting == "hi", "a server greets each client");
  greeted.count_down();
  co_await greeted.wait();
  drain.request_stop();
  const std::string rest = co_await reader.read_to_end(100);
  check(rest == "bye", "a drain reaches each handler, whose stream then ends in order");
  co_await peer.close();
}

}  // namespace

/// If a handshake that is cancelled left its stream open, the other would never end.
task<> cut_handshakes_short(branch self) {
  auto ends = io::memory_stream::pair({.capacity = self.rng.between(64, 4096)});
  task<> client = shake_hands(tls::connect(contexts.client, std::move(ends.first), "localhost"));
  task<> server = shake_hands(tls::accept(contexts.server, std::move(ends.second)));
  co_await when_all(maybe_cut_short(self.shared, self.rng.split(), std::move(client)),
                    maybe_cut_short(self.shared, self.rng.split(), std::move(server)));
}

task<> serve_over_tls(branch self) {
  memory_listener listener;
  latch greeted(2);
  std::stop_source drain;
  const io::serve_options options{.grace_period = std::chrono::hours(1)};
  task<> server =
      tls::serve(listener, contexts.server, &greet_and_see_off, options, drain.get_token());
  // Shielded, since an end that is cancelled fails the other.
  co_await shield(when_all(std::move(server),
                           stay_until_drained(listener, greeted, drain, self.rng.split()),
                           stay_until_drained(listener, greeted, drain, self.rng.split())));
}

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
