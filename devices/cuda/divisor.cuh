#pragma once

namespace taskrun {

// Exact while the dividend times the divisor is below 2^31.
struct Divisor {
  Divisor() = default;
  __host__ __device__ explicit Divisor(int divisor)
      : value(divisor), inverse((0x7fffffffU + divisor) / divisor) {}

  // Leaves the remainder.
  __device__ __forceinline__ int divide(int& dividend) const {
    const auto quotient = static_cast<int>(__umulhi(2 * dividend, inverse));
    dividend -= quotient * value;
    return quotient;
  }

  int value;
  unsigned inverse;
};

}  // namespace taskrun
