#include <prometheus/text_serializer.h>

#include <string>

#include <weft/prometheus.hpp>
#include <weft/thread_pool.hpp>

int main() {
  const weft::thread_pool pool({.name = "db"});
  const std::string page =
      prometheus::TextSerializer().Serialize(weft::prometheus_collector().Collect());
  return page.find("executor=\"db\"") != std::string::npos ? 0 : 1;
}
