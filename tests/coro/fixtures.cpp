#include "fixtures.hpp"

namespace weft::testing {

void on_every_executor(const test_body& body) {
  on_every_real_executor(body);
  SCOPED_TRACE("on a test_executor");
  test_executor().block_on(body());
}

void on_every_real_executor(const test_body& body) {
  {
    SCOPED_TRACE("under sync_wait");
    sync_wait(body());
  }
  {
    SCOPED_TRACE("on a thread_pool");
    thread_pool({.core_threads = 2}).spawn(body()).get();
  }
  for (const int threads : {1, 3}) {
    SCOPED_TRACE("on a work_stealing_pool of " + std::to_string(threads));
    work_stealing_pool({.threads = threads}).spawn(body()).get();
  }
  {
    SCOPED_TRACE("on a run_loop");
    run_loop loop;
    future<> ended = loop.spawn(body());
    loop.shutdown();
    loop.run();
    ended.get();
  }
  SCOPED_TRACE("on a strand");
  thread_pool base({.core_threads = 2});
  strand{base}.spawn(body()).get();
}

virtual_time::virtual_time() : loop({.on_error = errors_.handler()}), start_(loop.now()) {}

void virtual_time::TearDown() {
  if (!expects_errors_) {
    EXPECT_THAT(errors_.lines(), IsEmpty());
  }
}

void virtual_time::run(const test_body& body) { loop.block_on(body()); }

std::vector<std::string> virtual_time::take_reported() {
  expects_errors_ = true;
  return errors_.lines();
}

std::stop_token stopped_token() {
  const std::stop_source source;
  source.request_stop();
  return source.get_token();
}

std::thread::id thread_of(executor& single) {
  return single.submit([] { return std::this_thread::get_id(); }).get();
}

}  // namespace weft::testing
