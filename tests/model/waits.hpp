#pragma once

// Stand-ins for the classes of the same names in `weft::detail`, round the real `wait_state` and
// `select_state`. Their functions follow the library's, and must change when those do.

#include <cstddef>
#include <utility>
#include <vector>

#include <weft/coro/detail/select_state.hpp>
#include <weft/coro/detail/wait_state.hpp>

#include "model/atomics.hpp"

namespace weft::model {

class channel_wait;
class select_wait;
class wait;

/// A result is one of these, or a message, which is above zero.
inline constexpr int no_result = 0, was_cancelled = -1, has_elapsed = -2;

class stop_batch {
 public:
  ~stop_batch();
  void claim(wait& listener);

 private:
  std::vector<wait*> claimed_;
};

class wake_list {
 public:
  ~wake_list();
  void add(wait& claimed) { waits_.push_back(&claimed); }

 private:
  std::vector<wait*> waits_;
};

/// A task that awaits once, and its node of the stop tree. It resumes on the thread that wakes it
/// and destroys its wait at once, which is the worst case for whoever still uses that.
class task {
 public:
  void await(wait& awaited);
  void request_stop();
  /// What it saw when it resumed.
  [[nodiscard]] int result() const { return result_.read(); }

 private:
  friend wait;

  /// False if the task was asked to stop.
  bool add(wait& listener);
  void resume(wait& awaited);

  mutex lock_;
  wait* listener_ = nullptr;  // Guarded by `lock_`, as is `stopped_`.
  bool stopped_ = false;
  plain result_;
};

class wait {
 public:
  virtual ~wait() = default;

  [[nodiscard]] bool try_claim();
  void complete();
  void complete(stop_batch& stops);
  void complete_cancelled();

  /// What the operation did, whether or not its task ever hears of it.
  [[nodiscard]] int result() const { return result_.read(); }

 protected:
  virtual bool try_now() { return false; }
  virtual bool start() = 0;
  virtual void abort(stop_batch& stops) = 0;
  virtual channel_wait* as_queued() { return nullptr; }

  void set_result(int result);
  [[nodiscard]] select_wait* selection() const;

 private:
  friend select_wait;
  friend stop_batch;
  friend task;

  /// The result that the task gets.
  virtual int settle();
  /// Any use that does not happen before this is a failure or a data race.
  virtual void destroy() { destroyed_.write(1); }
  void require_alive() const;
  detail::wait_state<atomics>& state();

  bool suspend(task& awaiter);
  void deliver_stop(stop_batch& batch);
  void resume(stop_batch& stops);

  detail::wait_state<atomics> state_;
  task* task_ = nullptr;
  select_wait* select_ = nullptr;
  plain cancelled_;
  plain result_;
  plain destroyed_;
};

/// The `wait_queue` of a channel of capacity 0.
class channel : public mutex {
 private:
  friend channel_wait;

  std::vector<channel_wait*> senders_;
  std::vector<channel_wait*> receivers_;
};

/// A `queued_wait` in a channel. The message that passes is the result at both ends.
class channel_wait final : public wait {
 public:
  static constexpr int receives = 0;

  /// Sends `message`, unless that is `receives`.
  channel_wait(channel& queue, int message) : queue_(queue), message_(message) {}

  [[nodiscard]] channel& queue() const { return queue_; }
  bool try_locked(wake_list& woken);
  void enqueue() { side(sends()).push_back(this); }

 private:
  bool try_now() override;
  bool start() override;
  void abort(stop_batch& stops) override;
  channel_wait* as_queued() override { return this; }

  [[nodiscard]] bool sends() const { return message_ != receives; }
  std::vector<channel_wait*>& side(bool of_senders) {
    return of_senders ? queue_.senders_ : queue_.receivers_;
  }

  channel& queue_;
  int message_;
};

class select_wait final : public wait {
 public:
  /// Shuffles the arms.
  explicit select_wait(std::vector<wait*> arms);

  template <class TakeEffect>
  bool choose_if(wait& arm, TakeEffect take_effect) {
    return choice().choose_if(arm, take_effect);
  }
  void arm_ended(wait& arm, stop_batch& stops);

 private:
  /// With a lock that a mutation can take away.
  struct choice_atomics : atomics {
    struct mutex : model::mutex {
      void lock() {
        if (keeps_step("lock the choice")) model::mutex::lock();
      }
      void unlock() {
        if (keeps_step("lock the choice")) model::mutex::unlock();
      }
    };
  };
  using choice_state = detail::select_state<wait, choice_atomics>;

  bool try_now() override;
  bool start() override;
  void abort(stop_batch& stops) override;
  int settle() override;
  void destroy() override;

  choice_state& choice();
  [[nodiscard]] std::vector<channel_wait*> queued_arms() const;
  bool try_or_enqueue();
  bool try_or_enqueue_lock_by_lock();
  static bool start_arm(wait& arm);

  std::vector<wait*> arms_;
  choice_state choice_;
};

/// Puts `items` in an order that the search picks.
template <class Items>
void shuffle(Items& items) {
  for (std::size_t left = items.size(); left > 1; --left) {
    std::swap(items[left - 1], items[static_cast<std::size_t>(choose(static_cast<int>(left)))]);
  }
}

}  // namespace weft::model
