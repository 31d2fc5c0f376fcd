// Linked into the test programs that run under qemu-user. It skips the tests that skips.txt names.

#include <fnmatch.h>
#include <gtest/gtest.h>

#include <fstream>
#include <stdexcept>
#include <string>

namespace weft::testing {
namespace {

class qemu_skipper : public ::testing::EmptyTestEventListener {
  void OnTestStart(const ::testing::TestInfo& test) override {
    const std::string name = std::string("  ") + test.test_suite_name() + '.' + test.name();
    std::ifstream list(WEFT_QEMU_SKIPS);
    if (!list) throw std::runtime_error("cannot read " WEFT_QEMU_SKIPS);
    std::string reason;
    for (std::string line; std::getline(list, line);) {
      if (!line.starts_with(' ')) {
        reason = line;
      } else if (::fnmatch(line.c_str(), name.c_str(), 0) == 0) {
        GTEST_SKIP() << reason;
      }
    }
  }
};

const bool skips_for_qemu = [] {
  ::testing::UnitTest::GetInstance()->listeners().Append(new qemu_skipper);
  return true;
}();

}  // namespace
}  // namespace weft::testing
