#include "platform/thread.hpp"

#include <algorithm>
#include <atomic>
#include <memory>
#include <stdexcept>
#include <system_error>
#include <utility>

#include <weft/coro/detail/checks.hpp>

namespace weft::detail {
namespace {

constexpr std::size_t longest_name = 15;
constexpr std::int64_t smallest_stack = std::int64_t{128} * 1024;

std::string fit_name(std::string_view prefix, std::string_view suffix) {
  std::size_t length =
      std::min(prefix.size(), longest_name - std::min(suffix.size(), longest_name));
  const auto continues_character = [&](std::size_t i) {
    return i < prefix.size() && (static_cast<unsigned char>(prefix[i]) & 0xc0U) == 0x80U;
  };
  while (length > 0 && (continues_character(length) || prefix[length - 1] == '-')) --length;
  return std::string(prefix.substr(0, length)).append(suffix);
}

/// A thread may get the id of one that has ended, and `std::stop_callback` then takes the two for
/// one and does not synchronise. So each of our threads begins after all that have ended.
void run_after_ended_threads(const std::function<void()>& body) {
  static constinit std::atomic<unsigned> ended{0};
  static_cast<void>(ended.load(std::memory_order_acquire));  // Pairs with the increment below.
  body();
  ended.fetch_add(1, std::memory_order_release);
}

struct launch {
  std::string name;
  std::function<void()> body;
};

void* run_thread(void* argument) noexcept {
  const std::unique_ptr<launch> self(static_cast<launch*>(argument));
  ::pthread_setname_np(::pthread_self(), self->name.c_str());
  run_after_ended_threads(self->body);
  return nullptr;
}

class thread_attributes {
 public:
  thread_attributes() noexcept { ::pthread_attr_init(&native); }
  thread_attributes(const thread_attributes&) = delete;
  thread_attributes& operator=(const thread_attributes&) = delete;
  ~thread_attributes() { ::pthread_attr_destroy(&native); }

  pthread_attr_t native{};
};

void validate(const thread_options& options) {
  if (options.stack_size != 0 && options.stack_size < smallest_stack) {
    throw std::invalid_argument("weft: stack_size must be 0 or at least 128 KiB, but is " +
                                std::to_string(options.stack_size));
  }
  for (const int cpu : options.cpus) {
    if (cpu < 0 || cpu >= cpu_set::capacity) {
      throw std::invalid_argument("weft: cpus names " + std::to_string(cpu) + ", which is no CPU");
    }
  }
}

}  // namespace

thread_handle::thread_handle(std::string_view prefix, std::string_view suffix,
                             const thread_options& options, std::function<void()> body) {
  auto start = std::make_unique<launch>(fit_name(prefix, suffix), std::move(body));
  const auto check = [&](int error, const char* step) {
    if (error == 0) return;
    throw std::system_error(error, std::generic_category(),
                            "weft: cannot start thread '" + start->name + "' (" + step + ")");
  };
  thread_attributes attributes;
  if (options.stack_size != 0) {
    check(::pthread_attr_setstacksize(&attributes.native,
                                      static_cast<std::size_t>(options.stack_size)),
          "stack_size");
  }
  if (!options.cpus.empty()) {
    cpu_set mask;
    for (const int cpu : options.cpus) mask.add(cpu);
    check(::pthread_attr_setaffinity_np(&attributes.native, cpu_set::bytes, mask.native()), "cpus");
  }
  pthread_t thread{};
  check(::pthread_create(&thread, &attributes.native, &run_thread, start.get()),
        options.cpus.empty() ? "pthread_create" : "pthread_create with the given cpus");
  native_ = thread;
  static_cast<void>(start.release());  // NOLINT(bugprone-unused-return-value): the thread owns it.
}

thread_handle& thread_handle::operator=(thread_handle&& other) noexcept {
  thread_handle taken(std::move(other));
  swap(taken);
  return *this;
}

void thread_handle::swap(thread_handle& other) noexcept {
  standard_.swap(other.standard_);
  native_.swap(other.native_);
}

void thread_handle::join() noexcept {
  if (standard_.get_id() == std::this_thread::get_id() ||
      (native_.has_value() && ::pthread_join(*native_, nullptr) != 0)) {
    die("a pool was destroyed on one of its own threads. Destroy it from outside.");
  }
  native_.reset();
  if (standard_.joinable()) standard_.join();
}

thread_starter::thread_starter(thread_factory factory, reporter& log)
    : factory_(std::move(factory)), log_(log) {
  if (factory_.custom_ && !factory_.start_) {
    throw std::invalid_argument("weft: thread_factory must not be empty");
  }
  thread_options& options = factory_.options_;
  validate(options);
  if (options.name.empty()) options.name = std::string(log.name()) + "-thread";
}

void thread_starter::reset_affinity() noexcept {
  // It fails if the process has lost all of those CPUs since. The inherited ones will do then.
  ::sched_setaffinity(0, cpu_set::bytes, creator_cpus_.native());
}

thread_handle thread_starter::start(std::function<void()> work, std::function<void()> on_exit) {
  std::function<void()> body = [this, work = std::move(work), on_exit = std::move(on_exit)] {
    if (!factory_.custom_ && factory_.options_.cpus.empty()) reset_affinity();
    log_.call_hook(factory_.options_.on_start);
    work();
    log_.call_hook(factory_.options_.on_stop);
    on_exit();
  };
  if (!factory_.custom_) {
    return {factory_.options_.name, "-" + std::to_string(++started_), factory_.options_,
            std::move(body)};
  }
  std::thread thread = factory_.start_([body = std::move(body)] { run_after_ended_threads(body); });
  if (!thread.joinable()) {
    throw std::system_error(std::make_error_code(std::errc::resource_unavailable_try_again),
                            "weft: the thread_factory gave no thread");
  }
  return thread_handle(std::move(thread));
}

}  // namespace weft::detail
