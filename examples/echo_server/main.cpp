// Sends back whatever it receives. Try it with `nc 127.0.0.1 7007`.

#include <array>
#include <exception>
#include <iostream>
#include <span>
#include <utility>

#include <weft/io.hpp>

#include "../serving.hpp"

namespace {

weft::task<> echo(weft::io::tcp_stream peer) {
  peer.set_no_delay(true);
  std::array<char, 4096> buffer;
  for (;;) {
    const std::size_t size = co_await peer.read_some(buffer);
    if (size == 0) co_return;
    co_await peer.write_all(std::span(buffer).first(size));
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 3) {
    std::cerr << "usage: echo_server [PORT [ADDRESS]]\n";
    return 2;
  }
  auto listener = weft::io::tcp_listener::bind(argc > 2 ? argv[2] : "127.0.0.1",
                                               argc > 1 ? example::parse_port(argv[1]) : 7007);
  weft::work_stealing_pool pool({.name = "echo"});
  pool.spawn(example::serve_until_signal(std::move(listener), echo)).get();
} catch (const std::exception& error) {
  std::cerr << "echo_server: " << error.what() << '\n';
  return 1;
}
