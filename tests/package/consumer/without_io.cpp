#include <weft/weft.hpp>

int main() {
  // With three workers it loads the topology, and so needs hwloc if weft was built with that.
  weft::work_stealing_pool pool({.threads = 3});
  return pool.submit([] { return 6 * 7; }).get() == 42 ? 0 : 1;
}
