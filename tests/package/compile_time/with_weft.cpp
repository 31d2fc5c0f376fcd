#include <array>
#include <cstddef>
#include <span>

#include <weft/io.hpp>

int main() {
  const auto echo_once = []() -> weft::task<> {
    auto listener = weft::io::tcp_listener::bind("127.0.0.1", 7000);
    auto client = co_await listener.accept();
    std::array<char, 1024> buffer;
    const std::size_t count = co_await client.read_some(buffer);
    co_await client.write_all(std::span(buffer).first(count));
  };
  weft::sync_wait(echo_once());
}
