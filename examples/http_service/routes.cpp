#include "routes.hpp"

#include <nlohmann/json.hpp>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>

#include <weft/prometheus.hpp>
#include <weft/weft.hpp>

#include "words.hpp"

namespace http_service {
namespace {

weft::task<response> health(const request& /*asked*/, const backend& /*with*/) {
  co_return response{.body = "ok\n"};
}

weft::task<response> words(const request& asked, const backend& with) {
  if (asked.is_body_encoded) {
    co_return response{.status = unsupported_media_type,
                       .body = "no Content-Encoding is supported\n",
                       .extra_fields = "Accept-Encoding: identity\r\n"};
  }
  using json = nlohmann::ordered_json;
  constexpr std::size_t top_size = 10;
  // As background work, it holds up no other kind of request.
  const word_ranking ranking = co_await with.workers.run(
      {.priority = -1, .name = "rank words"}, rank_words, std::string_view(asked.body), top_size);
  json answer{{"total", ranking.total}, {"distinct", ranking.distinct}, {"words", json::array()}};
  for (const auto& [word, count] : ranking.top) {
    answer["words"].push_back({{"word", word}, {"count", count}});
  }
  // JSON cannot hold bytes that are not UTF-8, so they become U+FFFD.
  co_return response{.body = answer.dump(-1, ' ', false, json::error_handler_t::replace) + '\n',
                     .content_type = "application/json"};
}

/// Holds its thread, as a call into a database driver would, until `stop` ends the wait.
void block_for(const std::stop_token& stop, std::chrono::milliseconds time) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  if (stop.stop_requested()) throw weft::cancelled_error();
}

weft::task<response> blocking(const request& /*asked*/, const backend& with) {
  try {
    co_await with.blocking_pool.run({.name = "blocking call"}, block_for, with.blocking_time);
  } catch (const weft::rejected_error&) {
    co_return response{.status = service_unavailable,
                       .body = "the pool for blocking calls is full\n",
                       .extra_fields = "Retry-After: 1\r\n"};
  }
  co_return response{.body = "done\n"};
}

weft::task<response> metrics(const request& /*asked*/, const backend& /*with*/) {
  co_return response{
      .body = prometheus::TextSerializer().Serialize(weft::prometheus_collector().Collect()),
      .content_type = "text/plain; version=0.0.4; charset=utf-8"};
}

weft::task<response> tasks(const request& /*asked*/, const backend& /*with*/) {
  co_return response{.body = weft::dump_tasks()};
}

weft::task<response> reply(response answer) { co_return answer; }

struct resource {
  std::string_view path;
  std::string_view method;
  weft::task<response> (*handler)(const request&, const backend&);
};

constexpr auto resources = std::to_array<resource>({
    {"/health", "GET", health},
    {"/words", "POST", words},
    {"/blocking", "GET", blocking},
    {"/metrics", "GET", metrics},
    {"/debug/tasks", "GET", tasks},
});

/// Any other is unknown to the service, rather than wrong for a path.
constexpr auto known_methods = std::to_array<std::string_view>(
    {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE"});

}  // namespace

weft::task<response> route(const request& asked, const backend& with) {
  if (std::ranges::count(known_methods, asked.method) == 0) {
    return reply({.status = not_implemented, .body = "no such method\n"});
  }
  if (asked.path == "*") return reply({});  // `OPTIONS *` is a ping.
  for (const auto& [path, method, handler] : resources) {
    if (path != asked.path) continue;
    const bool is_get = method == "GET";
    if (asked.method == method || (is_get && asked.method == "HEAD")) return handler(asked, with);
    const std::string allowed(is_get ? "GET, HEAD" : method);
    return reply({.status = method_not_allowed,
                  .body = "this path takes " + allowed + '\n',
                  .extra_fields = "Allow: " + allowed + "\r\n"});
  }
  return reply({.status = not_found, .body = "no such path\n"});
}

}  // namespace http_service
