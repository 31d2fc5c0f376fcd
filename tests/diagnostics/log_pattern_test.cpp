#include <gtest/gtest.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/ostream_sink.h>

#include <memory>
#include <sstream>
#include <string>

#include <weft/log_pattern.hpp>
#include <weft/weft.hpp>

namespace weft::testing {
namespace {

constexpr task_local<int> request_id;
constexpr task_local<std::string> user_name;

class log_pattern_test : public ::testing::Test {
 protected:
  task<> say(const char* text) {
    logger.info(text);
    co_return;
  }

  std::ostringstream written;
  spdlog::logger logger{"test", std::make_shared<spdlog::sinks::ostream_sink_mt>(written)};
};

TEST_F(log_pattern_test, PrintsTheValuesOfTheTaskThatLogs) {
  logger.set_formatter(log_pattern("[%*] [%~] %v", '*', request_id, '~', user_name));
  logger.info("outside");
  sync_wait(request_id.with(7, user_name.with("ada", say("inside"))));
  EXPECT_EQ(written.str(), "[-] [-] outside\n[7] [ada] inside\n");
}

TEST_F(log_pattern_test, AValueCannotForgeALine) {
  logger.set_formatter(log_pattern("%* %v", '*', user_name));
  sync_wait(user_name.with("a\nroot {} %v\x1b", say("hello")));
  EXPECT_EQ(written.str(), "a\\nroot {} %v\\x1b hello\n");
}

TEST_F(log_pattern_test, AppliesAWidthAndKeepsTheOtherFlags) {
  logger.set_formatter(log_pattern("%5*|%-5*|%=5*|%2!*|%l", '*', request_id));
  sync_wait(request_id.with(123, say("")));
  EXPECT_EQ(written.str(), "  123|123  | 123 |12|info\n");
}

}  // namespace
}  // namespace weft::testing
