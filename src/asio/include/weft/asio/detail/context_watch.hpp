#pragma once

#include <boost/asio/execution_context.hpp>
#include <boost/asio/strand.hpp>

#include <memory>
#include <mutex>
#include <unordered_set>
#include <utility>

namespace weft::detail {

/// Lets weft's threads post to an Asio context that another thread may destroy at any time. It
/// outlives the context. It hears of the end before the scheduler and the strands do, so what was
/// posted until then is still destroyed properly.
class context_watch {
 public:
  class listener {
   public:
    /// The context has ended, and nothing of it may be kept.
    virtual void context_ended() noexcept = 0;

   protected:
    ~listener() = default;
  };

  using listeners = std::unordered_set<std::shared_ptr<listener>>;

  static std::shared_ptr<context_watch> of(boost::asio::execution_context& context) {
    return boost::asio::use_service<service>(context).watch;
  }

  /// Calls `use(listeners)`, during which the context cannot end. False if it has.
  template <class Use>
  bool if_alive(Use use) {
    const std::lock_guard guard(lock_);
    if (is_alive_) use(listeners_);
    return is_alive_;
  }

  /// For a context that stops for good before it is destroyed. A second call does nothing.
  void end() noexcept {
    listeners told;
    if_alive([&](listeners& all) {
      told.swap(all);
      is_alive_ = false;
    });
    for (const std::shared_ptr<listener>& each : told) each->context_ended();
  }

 private:
  struct service final : boost::asio::detail::execution_context_service_base<service> {
    explicit service(boost::asio::execution_context& context)
        : execution_context_service_base(context) {
      // Services shut down from the newest to the oldest.
      boost::asio::use_service<boost::asio::detail::strand_executor_service>(context);
    }
    void shutdown() override { watch->end(); }

    std::shared_ptr<context_watch> watch = std::make_shared<context_watch>();
  };

  std::recursive_mutex lock_;  // A post may destroy its handler, and that may come back here.
  bool is_alive_ = true;
  listeners listeners_;
};

}  // namespace weft::detail
