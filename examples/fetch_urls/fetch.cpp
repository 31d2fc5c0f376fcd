#include "fetch.hpp"

#include <array>
#include <cstddef>
#include <memory>
#include <new>

namespace fetch_urls {
namespace {

using easy_handle = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;
using url_handle = std::unique_ptr<CURLU, decltype(&curl_url_cleanup)>;

/// Unlike `CURLOPT_URL` it guesses no scheme, so a list's heading is not taken for a host.
url_handle parse_url(const std::string& text) {
  url_handle url(curl_url(), curl_url_cleanup);
  if (!url) throw std::bad_alloc();
  const CURLUcode code = curl_url_set(url.get(), CURLUPART_URL, text.c_str(), 0);
  if (code == CURLUE_BAD_SCHEME || code == CURLUE_UNSUPPORTED_SCHEME) {
    throw fetch_error("it does not begin with http:// or https://");
  }
  if (code != CURLUE_OK) throw fetch_error(curl_url_strerror(code));
  return url;
}

template <class Value>
void set(const easy_handle& easy, CURLoption option, Value value) {
  const CURLcode code = curl_easy_setopt(easy.get(), option, value);
  if (code != CURLE_OK) throw fetch_error(curl_easy_strerror(code));
}

std::size_t count_bytes(char* /*data*/, std::size_t /*one*/, std::size_t size, void* answer) {
  static_cast<response*>(answer)->bytes += static_cast<std::int64_t>(size);
  return size;
}

}  // namespace

weft::task<response> fetch(example::curl_client& client, std::string url, std::string ca_file) {
  const url_handle parsed = parse_url(url);
  response answer;
  std::array<char, CURL_ERROR_SIZE> cause{};
  const easy_handle easy(curl_easy_init(), curl_easy_cleanup);
  set(easy, CURLOPT_CURLU, parsed.get());
  set(easy, CURLOPT_PROTOCOLS_STR, "http,https");  // This binds redirects too.
  set(easy, CURLOPT_FOLLOWLOCATION, 1L);
  set(easy, CURLOPT_MAXREDIRS, 20L);
  set(easy, CURLOPT_USERAGENT, "fetch_urls");
  set(easy, CURLOPT_WRITEFUNCTION, count_bytes);
  set(easy, CURLOPT_WRITEDATA, &answer);
  set(easy, CURLOPT_ERRORBUFFER, cause.data());
  if (!ca_file.empty()) set(easy, CURLOPT_CAINFO, ca_file.c_str());

  const CURLcode code = co_await client.perform(easy.get());
  if (code != CURLE_OK) throw fetch_error(cause[0] != 0 ? cause.data() : curl_easy_strerror(code));
  curl_easy_getinfo(easy.get(), CURLINFO_RESPONSE_CODE, &answer.status);
  co_return answer;
}

}  // namespace fetch_urls
