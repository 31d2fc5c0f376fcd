#include "server.hpp"

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

namespace postgres::testing {

std::filesystem::path server_folder() {
  const char* folder = std::getenv("WEFT_POSTGRES");
  if (folder == nullptr) throw std::runtime_error("run these tests through with_server.py");
  return folder;
}

std::string server_target() {
  return "user=weft dbname=postgres port=5432 host='" + (server_folder() / "data").string() + "'";
}

pid_t postmaster_pid() {
  pid_t pid = 0;
  std::ifstream(server_folder() / "data" / "postmaster.pid") >> pid;
  return pid;
}

void pg_ctl(const std::string& action, const std::string& mode) {
  const weft::io::command script("sh", (server_folder() / "pg_ctl").string(), action, "-m", mode);
  const weft::io::process_result ended = weft::sync_wait(weft::io::process::run(script));
  if (!ended.status.success()) throw std::runtime_error(ended.error);
}

frozen::frozen(pid_t pid) : pid_(pid) {
  if (pid <= 0 || ::kill(pid, SIGSTOP) != 0) throw std::runtime_error("no such process");
}

frozen::~frozen() { ::kill(pid_, SIGCONT); }

std::string first_field(const result& answer) {
  if (answer.columns() == 0) return std::string(answer.command_tag());
  return std::string(answer.at(0, 0).value_or("NULL"));
}

weft::future<result> server_test::start(connection& session, const std::string& columns) {
  connection observer = open();
  const std::string pid =
      ask(session, "SELECT pg_backend_pid(), pg_advisory_lock(pg_backend_pid())");
  weft::future<result> running =
      threads_.spawn(session.query("SELECT pg_advisory_unlock(pg_backend_pid()), " + columns));
  ask(observer, "SELECT pg_advisory_xact_lock($1)", pid);
  return running;
}

}  // namespace postgres::testing
