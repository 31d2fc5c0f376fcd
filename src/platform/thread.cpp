#include "platform/thread.hpp"

#include <algorithm>
#include <atomic>
#include <memory>
#include <system_error>
#include <utility>

#include <weft/coro/detail/checks.hpp>

#include "platform/cpu_set.hpp"

namespace weft::detail {
namespace {

constexpr std::size_t longest_name = 15;

std::string fit_name(std::string_view prefix, std::string_view suffix) {
  std::size_t length =
      std::min(prefix.size(), longest_name - std::min(suffix.size(), longest_name));
  const auto continues_character = [&](std::size_t i) {
    return i < prefix.size() && (static_cast<unsigned char>(prefix[i]) & 0xc0U) == 0x80U;
  };
  while (length > 0 && (continues_character(length) || prefix[length - 1] == '-')) --length;
  return std::string(prefix.substr(0, length)).append(suffix);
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

}  // namespace

void run_after_ended_threads(const std::function<void()>& body) {
  static constinit std::atomic<unsigned> ended{0};
  static_cast<void>(ended.load(std::memory_order_acquire));  // Pairs with the increment below.
  body();
  ended.fetch_add(1, std::memory_order_release);
}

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

}  // namespace weft::detail
