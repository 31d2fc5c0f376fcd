// weft's end of the tests in this folder: tls_peer client|server [NAME=VALUE...]. It prints a line
// for each event, which the tests wait for. `programs.py` describes the settings.

#include <openssl/ssl.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <fstream>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <sstream>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <weft/tls.hpp>

namespace {

namespace io = weft::io;
namespace tls = weft::tls;
using weft::task;

class settings {
 public:
  explicit settings(std::span<char*> arguments) {
    for (const std::string_view each : arguments) {
      const std::size_t sign = each.find('=');
      values_[std::string(each.substr(0, sign))].emplace_back(each.substr(sign + 1));
    }
  }

  bool has(const std::string& name) const { return values_.contains(name); }
  const std::string& one(const std::string& name) const { return values_.at(name).front(); }
  std::vector<std::string> all(const std::string& name) const {
    return has(name) ? values_.at(name) : std::vector<std::string>();
  }

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

void report(const std::string& event) {
  std::puts(event.c_str());
  std::fflush(stdout);
}

std::string name_of(std::error_code code) {
  using enum tls::errc;
  if (code == truncated) return "truncated";
  if (code == certificate_expired) return "certificate_expired";
  if (code == certificate_untrusted) return "certificate_untrusted";
  if (code == name_mismatch) return "name_mismatch";
  if (code == refused_by_peer) return "refused_by_peer";
  if (code == not_tls) return "not_tls";
  if (code == protocol_error) return "protocol_error";
  return "other";
}

void report_failure(std::exception_ptr failure) {
  try {
    std::rethrow_exception(std::move(failure));
  } catch (const std::system_error& error) {
    report("failed " + name_of(error.code()) + ": " + error.what());
  } catch (const std::exception& error) {
    report(std::string("failed other: ") + error.what());
  }
}

std::vector<tls::certificate> load_certificates(const settings& given) {
  std::vector<tls::certificate> loaded;
  for (const std::string& path : given.all("certificate")) {
    loaded.push_back(tls::certificate::from_files(path, path));
  }
  return loaded;
}

std::optional<tls::trusted_roots> load_roots(const settings& given) {
  if (!given.has("roots")) return std::nullopt;
  return tls::trusted_roots::from_file(given.one("roots"));
}

// The files are read and written by blocking calls, which holds up nobody here.

task<> send(tls::stream& peer, const settings& given) {
  if (!given.has("send")) co_return;
  std::ostringstream text;
  text << std::ifstream(given.one("send")).rdbuf();
  co_await peer.write_all(text.view());
}

task<> receive(tls::stream& peer, const settings& given) {
  const std::size_t wanted = given.has("receive") ? std::stoul(given.one("receive"))
                                                  : std::numeric_limits<std::size_t>::max();
  std::ofstream saved;
  if (given.has("save")) saved.open(given.one("save"));
  std::array<char, 20'000> buffer;  // No multiple of a record's size.
  for (std::size_t total = 0; total < wanted;) {
    const std::size_t size = co_await peer.read_some(buffer);
    if (size == 0) co_return;
    total += size;
    saved.write(buffer.data(), static_cast<std::streamsize>(size));
    if (given.has("echo")) co_await peer.write_all(std::span(buffer).first(size));
  }
}

task<> talk(tls::stream& peer, const settings& given) {
  report(std::string("connected version=") + SSL_get_version(peer.native_handle()) +
         " alpn=" + peer.alpn() + " name=" + peer.server_name() +
         " subject=" + peer.peer_subject() + " resumed=" + (peer.is_resumed() ? "yes" : "no"));
  co_await weft::when_all(send(peer, given), receive(peer, given));
}

/// SMTP, as far as the handshake.
task<> offer_starttls(io::tcp_stream& client) {
  io::buffered_reader lines(client);
  co_await client.write_all("220 localhost\r\n");
  co_await lines.read_line();
  co_await client.write_all("250-localhost\r\n250 STARTTLS\r\n");
  const std::optional<std::string> command = co_await lines.read_line();
  if (command != "STARTTLS") throw std::runtime_error("the client did not ask for STARTTLS");
  co_await client.write_all("220 Go ahead\r\n");
}

task<tls::stream> connect_by_starttls(const tls::client_context& context, const std::string& host,
                                      int port) {
  io::tcp_stream server = co_await io::tcp_stream::connect("127.0.0.1", port);
  co_await server.write_all("STARTTLS\r\n");
  co_await io::buffered_reader(server).read_line();
  co_return co_await tls::connect(context, std::move(server), host);
}

/// Whatever name is verified, the connection goes to loopback.
task<tls::stream> connect(const tls::client_context& context, const settings& given) {
  const std::string& host = given.one("host");
  const int port = std::stoi(given.one("port"));
  if (given.has("starttls")) co_return co_await connect_by_starttls(context, host, port);
  if (host == "127.0.0.1") co_return co_await tls::connect(context, host, port);
  io::tcp_stream server = co_await io::tcp_stream::connect("127.0.0.1", port);
  co_return co_await tls::connect(context, std::move(server), host);
}

task<> run_client(const settings& given) {
  tls::client_options options{.roots = load_roots(given),
                              .alpn = given.all("alpn"),
                              .insecure_skip_verification = given.has("insecure")};
  if (given.has("certificate")) options.certificate = load_certificates(given).front();
  const tls::client_context context(options);
  for (int left = std::stoi(given.one("connections")); left > 0; --left) {
    tls::stream peer = co_await connect(context, given);
    co_await talk(peer, given);
    co_await peer.close();
    report("ended");
  }
}

task<> obey_signals(io::signal_set& signals, tls::server_context& context, const settings& given,
                    std::stop_source& drain) {
  for (;;) {
    const int number = co_await signals.wait();
    if (number == SIGTERM) break;
    context.replace_certificates(load_certificates(given));
    report("replaced");
  }
  drain.request_stop();
}

task<> run_server(const settings& given) {
  tls::server_context context({.certificates = load_certificates(given),
                               .client_roots = load_roots(given),
                               .client_certificate_optional = given.has("optional"),
                               .alpn = given.all("alpn"),
                               .handshake_timeout = std::chrono::hours(1)});
  io::signal_set signals{SIGHUP, SIGTERM};
  auto listener = io::tcp_listener::bind("127.0.0.1", 0);
  report("listening on " + listener.local_endpoint().to_string());

  const auto secured = [&](tls::stream peer) -> task<> {
    co_await talk(peer, given);
    report("ended");  // It is for `tls::serve` to send close_notify.
  };
  const auto plain = [&](io::tcp_stream client) -> task<> {
    co_await offer_starttls(client);
    tls::stream peer = co_await tls::accept(context, std::move(client));
    co_await talk(peer, given);
    co_await peer.close();
    report("ended");
  };
  std::stop_source drain;
  const io::serve_options options{.grace_period = std::chrono::hours(1)};
  task<> serving = given.has("starttls")
                       ? io::serve(listener, plain, options, drain.get_token())
                       : tls::serve(listener, context, secured, options, drain.get_token());
  co_await weft::when_all(std::move(serving), obey_signals(signals, context, given, drain));
}

}  // namespace

int main(int argc, char** argv) try {
  const settings given(std::span(argv, static_cast<std::size_t>(argc)).subspan(1));
  weft::work_stealing_pool pool({.threads = 2, .on_error = report_failure});
  pool.spawn(given.has("server") ? run_server(given) : run_client(given)).get();
} catch (const std::exception&) {
  report_failure(std::current_exception());
  return 1;
}
