#include <boost/asio.hpp>

#include <array>
#include <cstddef>

namespace asio = boost::asio;

int main() {
  asio::io_context context;
  const auto echo_once = [&]() -> asio::awaitable<void> {
    asio::ip::tcp::acceptor listener(context, {asio::ip::address_v4::loopback(), 7000});
    auto client = co_await listener.async_accept(asio::use_awaitable);
    std::array<char, 1024> buffer;
    const auto count = co_await client.async_read_some(asio::buffer(buffer), asio::use_awaitable);
    co_await asio::async_write(client, asio::buffer(buffer, count), asio::use_awaitable);
  };
  asio::co_spawn(context, echo_once(), asio::detached);
  context.run();
}
