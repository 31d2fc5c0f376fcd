#include <boost/asio/steady_timer.hpp>

#include <weft/asio.hpp>
#include <weft/sync_wait.hpp>

weft::task<> wait_on_a_timer() {
  boost::asio::steady_timer timer(weft::asio_executor::current(), std::chrono::milliseconds(1));
  co_await timer.async_wait(weft::use_task);
}

int main() { weft::sync_wait(wait_on_a_timer()); }
