#include "beside_tokio.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <utility>

#include <weft/work_stealing_pool.hpp>

namespace bench {
namespace {

double run_tokio(int threads, const std::string& work, std::int64_t count) {
  return run_peer(TOKIO_PEER_COMMAND " " + std::to_string(threads), work, count);
}

}  // namespace

contender on_weft(workload work, std::int64_t count, std::string name, int threads) {
  return {std::move(name), [work = std::move(work), count, threads] {
            weft::work_stealing_pool pool({.threads = threads});
            const auto milliseconds = [&](std::int64_t n) {
              return time_checked([&] { return pool.spawn(work(pool, n)).get(); }, n * (n - 1) / 2);
            };
            milliseconds(count / 10);
            return milliseconds(count) * 1e6 / static_cast<double>(count);
          }};
}

contender on_tokio(std::string work, std::int64_t count, std::string name) {
  return {std::move(name),
          [work = std::move(work), count] { return run_tokio(workers, work, count); }};
}

echo_server tokio_echo_server(int threads) {
  return [threads](echo_service service) {
    checked_call(::fcntl(service.listener, F_SETFD, 0), "fcntl");  // The child inherits it.
    const std::string work = service.answers_once ? "answer_once " : "echo ";
    const double served =
        run_tokio(threads, work + std::to_string(service.listener), service.connections);
    check(static_cast<std::int64_t>(served), service.connections);
    ::close(service.listener);
  };
}

comparison beside_tokio(std::string name, workload work, std::string tokio_work,
                        std::int64_t count) {
  return {std::move(name),
          "ns",
          {on_weft(std::move(work), count), on_tokio(std::move(tokio_work), count)}};
}

}  // namespace bench
