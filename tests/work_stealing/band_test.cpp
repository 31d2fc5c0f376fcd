#include "work_stealing/band.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace weft::detail {
namespace {

/// How many of 160 slices each band gets, while those in `waiting` always have work.
per_band<int> slices_served(band_set waiting) {
  band_picker picker;
  per_band<int> served{};
  for (int slice = 0; slice < 160; ++slice) {
    picker.end_slice(waiting);
    ++served[picker.pick(waiting)];
  }
  return served;
}

TEST(Bands, EachLowerBandGetsASliceInSixteen) {
  using ::testing::ElementsAre;
  EXPECT_THAT(slices_served(band_set().set(low_band)), ElementsAre(0, 0, 160));
  EXPECT_THAT(slices_served(band_set().set(normal_band).set(low_band)), ElementsAre(0, 150, 10));
  EXPECT_THAT(slices_served(band_set().set()), ElementsAre(141, 10, 9));
}

}  // namespace
}  // namespace weft::detail
