// usage: hung QUEUED_JOBS
// Writes its own task dump, closes its output and hangs.

#include <sys/prctl.h>
#include <unistd.h>

#include <iostream>
#include <string>

#include <weft/dump.hpp>

#include "hung.hpp"

[[gnu::noinline]] void hung::hang(std::latch& arrived) {
  arrived.count_down();
  for (;;) ::pause();
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  ::prctl(PR_SET_PTRACER, ::getppid());  // The test starts gdb as well.
  hung::start_waiting_tasks();
  hung::start_running_tasks(std::stoi(argv[1]));
  hung::make_values();
  std::cout << weft::dump_tasks() << std::flush;
  ::close(STDOUT_FILENO);
  std::cin.get();  // So it ends with the test, whatever becomes of that.
  ::_exit(0);
}
