// Steps that select among many kinds of arm, until each has won once.

#include <sys/socket.h>

#include <array>
#include <bitset>
#include <csignal>
#include <cstddef>
#include <string>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include <weft/io.hpp>

#include "stress/branch.hpp"
#include "stress/checks.hpp"

namespace weft::stress {
namespace {

/// `Sources` has `count` arms. Its `select` returns the position of the one that won, and its
/// `fire` makes one ready.
template <class Sources>
class arm_contest {
 public:
  task<> play(branch& self) {
    std::vector<task<>> parties;
    parties.push_back(choose_all(self.shared, self.rng.split()));
    for (std::size_t arm = 0; arm < Sources::count; ++arm) {
      parties.push_back(elsewhere(self.shared, self.rng.split(), fire(arm, self.rng.split())));
    }
    co_await when_all(parties);
  }

 private:
  task<> fire(std::size_t arm, random_source rng) {
    co_await random_delay(rng);
    fired_.at(arm).add();
    co_await sources_.fire(arm);
  }

  task<> choose_one(bool biased) {
    const stays_home guard;
    const std::size_t arm = co_await sources_.select(biased, ~won_);
    check(fired_.at(arm).get() == 1, "an arm wins only once it is ready");
    check(!won_.test(arm), "an arm that is off never wins");
    won_.set(arm);
  }

  /// If an arm that lost had used anything up, this would never end.
  task<> choose_all(world& shared, random_source rng) {
    while (!won_.all()) co_await maybe_cut_short(shared, rng.split(), choose_one(rng.one_in(2)));
  }

  Sources sources_;
  std::array<relaxed_counter, Sources::count> fired_;
  std::bitset<Sources::count> won_;
};

template <class... Arms>
task<std::size_t> winner_among(bool biased, Arms... arms) {
  if (biased) {
    const auto first = co_await select_biased(arms...);
    co_return first.index();
  }
  const auto any = co_await weft::select(arms...);
  co_return any.index();
}

class task_sources {
 public:
  static constexpr std::size_t count = 6;

  task<std::size_t> select(bool biased, std::bitset<count> on) {
    return winner_among(biased, only_if(on[0], flag_.wait()), only_if(on[1], gate_.wait()),
                        only_if(on[2], pending_.ready()), only_if(on[3], shared_),
                        only_if(on[4], numbers_.receive_many(2)),
                        only_if(on[5], follower_.changed()));
  }

  task<> fire(std::size_t arm) {
    if (arm == 0) flag_.set();
    if (arm == 1) gate_.count_down();
    if (arm == 2) for_one_.set_value();
    if (arm == 3) for_all_.set_value();
    if (arm == 4) co_await numbers_.send(1);
    if (arm == 5) level_.set(1);
  }

 private:
  event flag_;
  latch gate_{1};
  promise<> for_one_;
  future<> pending_ = for_one_.get_future();
  promise<> for_all_;
  shared_future<> shared_ = for_all_.get_future().share();
  channel<int> numbers_{0};
  watch<int> level_{0};
  watch<int>::subscriber follower_ = level_.subscribe();
};

class descriptor_sources {
 public:
  static constexpr std::size_t count = 4;

  descriptor_sources() {
    std::tie(owned_, owned_input_) = io::descriptor::pipe();
    std::tie(near_, far_) = io::unix_stream::pair();
    near_.set_send_buffer_size(1);
    // A write stays in the sender's account until it is read, so this leaves `near_` unwritable.
    const std::string block(4096, 'x');
    while (::send(near_.native_handle(), block.data(), block.size(), MSG_DONTWAIT) > 0) {
    }
  }
  descriptor_sources(const descriptor_sources&) = delete;
  descriptor_sources& operator=(const descriptor_sources&) = delete;
  /// With a reset, since lingering connections would use up the ports in a long run.
  ~descriptor_sources() { client_.abort(); }

  task<std::size_t> select(bool biased, std::bitset<count> on) {
    return winner_among(biased, only_if(on[0], listener_.accept()),
                        only_if(on[1], owned_.wait_readable()),
                        only_if(on[2], io::wait_readable(near_.native_handle())),
                        only_if(on[3], io::wait_writable(near_.native_handle())));
  }

  task<> fire(std::size_t arm) {
    const io::endpoint address = listener_.local_endpoint();
    std::string room(65'536, '\0');
    if (arm == 0) client_ = co_await io::tcp_stream::connect(address);
    if (arm == 1) co_await owned_input_.write_all("x");
    if (arm == 2) co_await far_.write_all("x");
    if (arm == 3) static_cast<void>(co_await far_.read_some(room));
  }

 private:
  io::tcp_listener listener_ = io::tcp_listener::bind("127.0.0.1", 0);
  io::tcp_stream client_;
  io::descriptor owned_;
  io::descriptor owned_input_;
  io::unix_stream near_;
  io::unix_stream far_;
};

task<> catch_or_sleep(io::signal_set& signals, bool& caught, random_source rng) {
  const stays_home guard;
  const auto chosen = co_await select(signals.wait(), sleep_for(rng.short_duration()));
  caught = chosen.index() == 0;
  check(!caught || std::get<0>(chosen) == SIGUSR1, "a set gives only its own signals");
}

/// If an arm that lost had taken the signal, this could end only by that of another step.
task<> catch_signal(world& shared, io::signal_set& signals, random_source rng) {
  for (bool caught = false; !caught;) {
    co_await maybe_cut_short(shared, rng.split(), catch_or_sleep(signals, caught, rng.split()));
  }
}

task<> raise_later(random_source rng) {
  co_await random_delay(rng);
  check(std::raise(SIGUSR1) == 0, "a signal can be raised");
}

}  // namespace

task<> select_task_arms(branch self) {
  arm_contest<task_sources> contest;
  co_await contest.play(self);
}

task<> select_descriptor_arms(branch self) {
  arm_contest<descriptor_sources> contest;
  co_await contest.play(self);
}

task<> select_signal(branch self) {
  io::signal_set signals{SIGUSR1};
  co_await when_all(catch_signal(self.shared, signals, self.rng.split()),
                    elsewhere(self.shared, self.rng.split(), raise_later(self.rng.split())));
}

}  // namespace weft::stress
