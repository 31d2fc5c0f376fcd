#include <weft/weft.hpp>

int main() {
  weft::thread_pool pool;
  return pool.submit([] { return 6 * 7; }).get() == 42 ? 0 : 1;
}
