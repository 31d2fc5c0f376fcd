// An HTTP/1.1 service that is ready to be operated. docs/operations.md lists its routes and limits.

#include <fmt/chrono.h>
#include <malloc.h>
#include <sys/resource.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <utility>

#include <weft/io.hpp>

#include "connection.hpp"

namespace http_service {
namespace {

/// The usual soft limit of 1,024 is below the connection cap. If it stays, `serve` backs off.
void raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

/// Handing a large request's memory back to the kernel holds a worker for milliseconds, whatever
/// its priority. So let malloc keep some for the next. Call it before there are threads.
void keep_freed_memory() {
  // NOLINTBEGIN(concurrency-mt-unsafe)
  ::mallopt(M_MMAP_THRESHOLD, 16 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 64 << 20);
  ::mallopt(M_TOP_PAD, 16 << 20);
  // NOLINTEND(concurrency-mt-unsafe)
}

weft::task<> stop_on_signal(weft::io::signal_set& signals, std::stop_source& source) {
  co_await signals.wait();
  source.request_stop();
}

/// Blocks, for the files and for standard error.
void reload_certificate(tls_acceptor& tls) {
  try {
    tls.reload();
    fmt::print(stderr, "http_service: reloaded the certificate\n");
  } catch (const std::exception& error) {
    fmt::print(stderr, "http_service: keeping the old certificate: {}\n", error.what());
  }
}

weft::task<> reload_on_signal(weft::io::signal_set& signals, tls_acceptor& tls) {
  for (;;) {
    co_await signals.wait();
    co_await weft::run_blocking(reload_certificate, std::ref(tls));
  }
}

/// Throws if the drain times out.
weft::task<> serve_until_signal(const service& shared, weft::io::signal_set& signals) {
  const options& given = shared.limits;
  auto listener =
      weft::io::tcp_listener::bind(given.host, given.port, {.reuse_port = given.reuse_port});
  fmt::print("listening on {}://{}\n", shared.scheme(), listener.local_endpoint().to_string());
  std::fflush(stdout);

  std::stop_source drain;
  std::atomic<bool> timed_out = false;  // `serve` returns normally either way.
  const auto handler = [&](weft::io::tcp_stream stream, std::stop_token draining) -> weft::task<> {
    try {
      co_await serve_client(shared, std::move(stream), std::move(draining));
    } catch (const weft::cancelled_error&) {
      timed_out = true;
      throw;
    }
  };
  auto serving = weft::io::serve(
      listener, handler,
      {.max_connections = given.max_connections, .grace_period = given.drain_timeout},
      drain.get_token());
  co_await weft::when_all(std::move(serving), stop_on_signal(signals, drain));
  if (timed_out) {
    throw std::runtime_error(
        fmt::format("the drain timed out after {} and cancelled the remaining connections",
                    given.drain_timeout));
  }
}

/// Waits for `job`, and says why if it failed.
bool succeeds(weft::future<>& job) {
  try {
    job.get();
    return true;
  } catch (const std::exception& error) {
    fmt::print(stderr, "http_service: {}\n", error.what());
    return false;
  }
}

bool close_log(access_log& log, weft::executor& writer) {
  weft::future<> closed = writer.submit([&log] { log.close(); }, {.name = "close the access log"});
  const std::chrono::seconds timeout(3);
  const weft::shutdown_report report = writer.shutdown_within(timeout, timeout);
  if (!report.terminated) {
    fmt::print(stderr, "http_service: the access log is stuck\n{}", report.unfinished_tasks);
    std::_Exit(EXIT_FAILURE);  // The pool's destructor would wait.
  }
  return succeeds(closed);
}

/// Gives the exit status.
int run(const options& given) {
  weft::io::signal_set signals{SIGTERM, SIGINT};
  std::optional<weft::io::signal_set> hangups;
  if (!given.certificate_file.empty()) hangups.emplace({SIGHUP});
  const std::unique_ptr<tls_acceptor> tls = tls_acceptor::create(given);
  access_log log(given.access_log);
  weft::thread_pool log_writer({.core_threads = 1, .name = "log"});
  weft::thread_pool blocking({.core_threads = given.blocking_threads,
                              .queue = weft::queue::array(given.blocking_queue),
                              .name = "blocking",
                              .record_timings = true});
  weft::work_stealing_pool workers({.threads = given.threads, .name = "http"});
  const service shared{given, {workers, blocking, given.blocking_time}, log, tls.get()};

  const auto flush = [&log] { log.flush(); };
  log_writer.schedule_at_fixed_rate(given.flush_period, given.flush_period, flush,
                                    {.name = "flush the access log"});
  // It runs until the pool's destructor stops it.
  if (tls) workers.spawn(reload_on_signal(*hangups, *tls), {.name = "reload the certificate"});
  weft::future<> server = workers.spawn(serve_until_signal(shared, signals), {.name = "server"});
  const bool served = succeeds(server);
  const bool logged = close_log(log, log_writer);
  return served && logged ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace http_service

int main(int argc, char** argv) try {
  const http_service::options given = http_service::parse_options(argc, argv);
  std::signal(SIGPIPE, SIG_IGN);  // The access log may go to a pipe whose reader has left.
  http_service::raise_descriptor_limit();
  http_service::keep_freed_memory();
  return http_service::run(given);
} catch (const std::exception& error) {
  fmt::print(stderr, "http_service: {}\n", error.what());
  return EXIT_FAILURE;
}
