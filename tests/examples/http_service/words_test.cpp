#include "http_service/words.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include <weft/work_stealing_pool.hpp>

namespace weft::testing::words_tests {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;

http_service::word_ranking top_three(const std::string& text) {
  work_stealing_pool workers({.threads = 2});
  return workers.spawn(http_service::rank_words(text, 3)).get();
}

TEST(HttpWords, AWordThatIsRareInEveryPieceCanLeadOverall) {
  std::string text;
  for (int group = 0; group < 20; ++group) {
    text += "steady\t";
    for (int i = 0; i < 1500; ++i) text += std::to_string((group * 100) + (i % 100)) + ' ';
  }
  const http_service::word_ranking ranking = top_three(text);
  EXPECT_EQ(ranking.total, 30'020);
  EXPECT_EQ(ranking.distinct, 2001);
  EXPECT_THAT(ranking.top,
              ElementsAre(FieldsAre("steady", 20), FieldsAre("0", 15), FieldsAre("1", 15)));
}

TEST(HttpWords, AWordMayBeLongerThanAPiece) {
  const std::string word(30'000, 'x');
  const std::string text = word + "\r\ny " + word;
  EXPECT_THAT(top_three(text).top, ElementsAre(FieldsAre(word, 2), FieldsAre("y", 1)));
}

}  // namespace
}  // namespace weft::testing::words_tests
