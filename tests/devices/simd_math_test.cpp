#include "devices/cpu/simd_math.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace taskrun {
namespace {

template <class Real>
class SimdMath : public testing::Test {
 protected:
  static constexpr long double ulp = std::numeric_limits<Real>::epsilon();
  static long double exp(Real x) { return simd::exp(xsimd::batch<Real>(x)).get(0); }
  static long double log(Real x) { return simd::log(xsimd::batch<Real>(x)).get(0); }
};
using Reals = testing::Types<float, double>;
TYPED_TEST_SUITE(SimdMath, Reals);

TYPED_TEST(SimdMath, ExpAndLogAreWithinTwoUnitsInTheLastPlace) {
  for (int step = -80000; step <= 80000; ++step) {
    const auto x = static_cast<TypeParam>(step * 0.00100007);
    const long double power = std::exp(static_cast<long double>(x));
    ASSERT_LE(std::abs(this->exp(x) - power), 2 * this->ulp * power) << x;
    const auto y = static_cast<TypeParam>(power);
    const long double logarithm = std::log(static_cast<long double>(y));
    ASSERT_LE(std::abs(this->log(y) - logarithm), 2 * this->ulp * std::abs(logarithm)) << y;
  }
}

TYPED_TEST(SimdMath, ExtremesStayFinite) {
  EXPECT_LT(this->exp(-1e30F), 1e-37);
  EXPECT_GT(this->exp(1e30F), 1e37);
  EXPECT_TRUE(std::isfinite(this->exp(1e30F)));
  EXPECT_TRUE(std::isfinite(this->log(0)));
}

}  // namespace
}  // namespace taskrun
