#include "processes/spawn.hpp"

#include <fcntl.h>
#include <spawn.h>

#include <csignal>
#include <mutex>
#include <shared_mutex>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "processes/child_process.hpp"
#include "processes/pidfd.hpp"
#include "processes/program_search.hpp"

namespace weft::detail {
namespace {

struct sigaction action_for(int number) noexcept {
  struct sigaction action{};
  ::sigaction(number, nullptr, &action);
  return action;
}

/// Otherwise the kernel reaps each child at once, which loses its status and frees its id.
void require_waitable_children(const std::string& program) {
  const struct sigaction action = action_for(SIGCHLD);
  if (action.sa_handler != SIG_IGN && (action.sa_flags & SA_NOCLDWAIT) == 0) return;
  throw std::logic_error(describe_call("start", program) +
                         ": SIGCHLD is ignored, so no child can be waited for. Call "
                         "std::signal(SIGCHLD, SIG_DFL) first.");
}

std::vector<std::string> environment_of(const command_settings& settings) {
  std::vector<std::string> entries;
  if (settings.inherits_environment && ::environ != nullptr) {
    for (char** each = ::environ; *each != nullptr; ++each) {
      const std::string_view entry = *each;
      const std::string_view name = entry.substr(0, entry.find('='));
      const bool is_stale = name == "PWD" && settings.directory.has_value();
      if (!is_stale && !settings.variables.contains(name)) entries.emplace_back(entry);
    }
  }
  for (const auto& [name, value] : settings.variables) {
    if (value.has_value()) entries.push_back(name + '=' + *value);
  }
  return entries;
}

std::optional<std::string_view> search_path_in(const std::vector<std::string>& environment) {
  constexpr std::string_view lead = "PATH=";
  for (const std::string_view entry : environment) {
    if (entry.starts_with(lead)) return entry.substr(lead.size());
  }
  return std::nullopt;
}

std::vector<char*> null_terminated(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): `exec` only reads through them.
  for (const std::string& each : texts) pointers.push_back(const_cast<char*>(each.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

/// What the child does between its creation and `exec`, and the descriptors that it needs for that.
/// Those are all above 2, so that putting one in its place overwrites no other.
class spawn_plan {
 public:
  explicit spawn_plan(const command_settings& settings) noexcept : settings_(settings) {
    ::posix_spawn_file_actions_init(&actions_);
    ::posix_spawnattr_init(&attributes_);
    sigset_t signals;
    ::sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes_, &signals);
    ::sigfillset(&signals);
    ::sigdelset(&signals, SIGHUP);
    ::posix_spawnattr_setsigdefault(&attributes_, &signals);
    const int group = settings.has_own_group ? POSIX_SPAWN_SETPGROUP : 0;
    ::posix_spawnattr_setflags(
        &attributes_, static_cast<short>(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | group));
  }
  spawn_plan(const spawn_plan&) = delete;
  spawn_plan& operator=(const spawn_plan&) = delete;
  ~spawn_plan() {
    ::posix_spawnattr_destroy(&attributes_);
    ::posix_spawn_file_actions_destroy(&actions_);
  }

  /// Opened here, since `posix_spawn` gives the same error for a directory as for the program.
  void enter(const std::string& directory) {
    const std::string call = "start " + program() + " in the directory";
    const std::string inside = directory + "/.";  // This also takes the permission to enter.
    directory_ = keep(check_result(open_above(inside.c_str(), O_PATH), call, directory));
    check(-::posix_spawn_file_actions_addfchdir_np(&actions_, directory_));
  }

  void connect_to_null(int stream) {
    const int null = keep(check_result(open_above("/dev/null", O_RDWR), "open", "/dev/null"));
    check(-::posix_spawn_file_actions_adddup2(&actions_, null, stream));
  }

  /// Returns this side's end. The child's stays blocking.
  io::descriptor connect_to_pipe(int stream, const char* name) {
    std::array<int, 2> ends{};
    check(result_of(::pipe2(ends.data(), O_CLOEXEC)));
    if (stream == STDIN_FILENO) std::swap(ends[0], ends[1]);
    auto [ours, theirs] = above_standard_streams(ends, "pipe");
    check(-::posix_spawn_file_actions_adddup2(&actions_, keep(theirs.release()), stream));
    std::string label = std::string("the standard ") + name + " of " + program();
    return handle_access::make<io::descriptor>(
        descriptor_state::share(std::move(ours), descriptor_kind::pipe, std::move(label)));
  }

  pid_t spawn() {
    const std::vector<std::string> environment = environment_of(settings_);
    const std::string path = find_program(program(), search_path_in(environment), directory_);
    // So that the program does not run where it could get no pidfd. This keeps a number for that.
    keep(check(open_pidfd(::getpid())));
    check(-::posix_spawn_file_actions_addclosefrom_np(&actions_, STDERR_FILENO + 1));
    pid_t pid = 0;
    const auto attempt = [&](auto /*lock*/) {
      return ::posix_spawn(&pid, path.c_str(), &actions_, &attributes_,
                           null_terminated(settings_.arguments).data(),
                           null_terminated(environment).data());
    };
    // Until its `exec`, a child has all our descriptors. So another thread's child may hold a
    // program open for writing that we have closed. The exclusive lock waits for all such children.
    static std::shared_mutex spawning;
    int error = attempt(std::shared_lock(spawning));
    if (error == ETXTBSY) error = attempt(std::unique_lock(spawning));
    if (error == 0) return pid;
    throw std::system_error(code_of(-error), describe_call("start", path, remark_on_exec(error)));
  }

 private:
  static int open_above(const char* path, int flags) noexcept {
    return above_standard_streams(result_of(::open(path, flags | O_CLOEXEC)));
  }

  /// For a file that was there a moment ago.
  static std::string_view remark_on_exec(int error) noexcept {
    if (error == ENOENT) return "(its interpreter is missing)";
    return error == ENOEXEC ? "(a script needs a #! line)" : "";
  }

  [[nodiscard]] const std::string& program() const noexcept { return settings_.arguments.front(); }
  int check(int result) const { return check_result(result, "start", program()); }
  /// Closes `fd` if it throws.
  int keep(int fd) {
    unique_fd owned(fd);
    kept_.push_back(std::move(owned));
    return fd;
  }

  const command_settings& settings_;
  posix_spawn_file_actions_t actions_;
  posix_spawnattr_t attributes_;
  int directory_ = AT_FDCWD;
  std::vector<unique_fd> kept_;
};

pid_t plan_and_spawn(const command_settings& settings, io::process_options options,
                     child_pipes& pipes) {
  spawn_plan plan(settings);
  if (settings.directory.has_value()) plan.enter(*settings.directory);
  const std::array modes{options.input, options.output, options.error};
  for (std::size_t i = 0; i < modes.size(); ++i) {
    const auto stream = static_cast<int>(i);
    if (modes[i] == io::stdio::null) plan.connect_to_null(stream);
    if (modes[i] == io::stdio::pipe) pipes[i] = plan.connect_to_pipe(stream, child_stream_names[i]);
  }
  return plan.spawn();
}

}  // namespace

std::shared_ptr<child_process> spawn_child(const command_settings& settings,
                                           io::process_options options, child_pipes& pipes) {
  if (settings.arguments.empty()) throw std::logic_error("weft: this command was moved from");
  require_waitable_children(settings.arguments.front());
  auto child = std::make_shared<child_process>(settings);
  child->adopt(plan_and_spawn(settings, options, pipes));
  return child;
}

}  // namespace weft::detail
