// Elementary functions on a GPU, without the special cases that a body masks anyway.
#pragma once

#include <numbers>

#include "devices/patterns/lane.hpp"

namespace taskrun {

// The hardware's approximations in single precision. In double, division without the cases of
// zero, infinite and subnormal divisors.
struct CudaMath : StandardMath {
  using StandardMath::exp;
  using StandardMath::log;
  using StandardMath::sqrt;

  static __device__ __forceinline__ double divide(double a, double b) {
    double r;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(r) : "d"(b));
    const double error = fma(-b, r, 1.0);
    r = fma(r, fma(error, error, error), r);
    return a * r;
  }
  static __device__ __forceinline__ float divide(float a, float b) { return __fdividef(a, b); }
  static __device__ __forceinline__ float exp(float x) { return __expf(x); }
  static __device__ __forceinline__ float log(float x) { return __logf(x); }
};

// For bodies that are bound by arithmetic in double: no branches, and the fewest operations on the
// 64-bit units. The domains are those of the CPU's functions.
struct LeanCudaMath : CudaMath {
  using CudaMath::exp;
  using CudaMath::log;
  using CudaMath::max;
  using CudaMath::min;

  // In assembly, or the compiler would bring back the treatment of NaN.
  static __device__ __forceinline__ double if_less(double a, double b, double then,
                                                   double otherwise) {
    asm("{ .reg .pred p; setp.lt.f64 p, %1, %2; selp.f64 %0, %3, %0, p; }"
        : "+d"(otherwise)
        : "d"(a), "d"(b), "d"(then));
    return otherwise;
  }
  static __device__ __forceinline__ double min(double a, double b) { return if_less(b, a, b, a); }
  static __device__ __forceinline__ double max(double a, double b) { return if_less(a, b, b, a); }

  static __device__ __forceinline__ float over_sqrt(float a, float b) {
    float r;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(b));
    return a * r;
  }
  static __device__ __forceinline__ float sqrt(float x) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
  }

  static __device__ __forceinline__ double over_sqrt(double a, double b) {
    constexpr int least_high_word = 0x00200000;  // so that the root of zero is zero
    double r = __hiloint2double(::max(__double2hiint(b), least_high_word), 0);
    asm("rsqrt.approx.ftz.f64 %0, %0;" : "+d"(r));
    const double error = fma(-(b * r), r, 1.0);
    const double guess = a * r;
    return fma(guess * error, fma(error, 0.375, 0.5), guess);
  }
  static __device__ __forceinline__ double sqrt(double x) { return over_sqrt(x, x); }

  // A thread block must call this, and meet, before exp or log.
  static __device__ __forceinline__ void fill_tables() {
    for (int i = static_cast<int>(threadIdx.x); i < entries; i += static_cast<int>(blockDim.x)) {
      tables().powers[i] = ::exp2(i * (1.0 / entries));
      const double middle = __hiloint2double(one + (2 * i + 1) * (1 << (19 - index_bits)), 0);
      const double reciprocal = 1 / middle;
      tables().logs[i] = {reciprocal, -::log(reciprocal)};
    }
  }

  // 2^twos from the exponent and the table, and a short series for the rest.
  static __device__ __forceinline__ double exp(double x) {
    constexpr double rounder = 0x1.8p52;
    // The high word of a double, read as a float, keeps its order; this one is 700.
    const float limit = __int_as_float(0x4085e000);
    const float high = fminf(fmaxf(__int_as_float(__double2hiint(x)), -limit), limit);
    x = __hiloint2double(__float_as_int(high), __double2loint(x));
    const double shifted = fma(x, entries * std::numbers::log2e, rounder);
    const int steps = __double2loint(shifted);
    const double r = fma(shifted - rounder, -std::numbers::ln2 / entries, x);
    const double power = tables().powers[steps & (entries - 1)];
    const double value = fma(power * r, fma(fma(fma(r, 1.0 / 24, 1.0 / 6), r, 0.5), r, 1.0), power);
    return __hiloint2double(__double2hiint(value) + (steps >> index_bits << 20),
                            __double2loint(value));
  }

  // Its error is absolute: about a unit in the last place of 1, or of the result.
  static __device__ __forceinline__ double log(double x) {
    const int high = __double2hiint(x);
    const double2 entry = tables().logs[(high >> (20 - index_bits)) & (entries - 1)];
    const double r =
        fma(__hiloint2double((high & 0xfffff) | one, __double2loint(x)), entry.x, -1.0);
    const double series = fma(fma(fma(fma(r, 0.2, -0.25), r, 1.0 / 3), r, -0.5), r, 1.0);
    return fma(r, series, fma(static_cast<double>((high - one) >> 20), std::numbers::ln2, entry.y));
  }

 private:
  static constexpr int index_bits = 8;
  static constexpr int entries = 1 << index_bits;
  static constexpr int one = 0x3ff00000;  // its high word

  struct Tables {
    double2 logs[entries];   // of mantissas: a reciprocal near them, and minus its logarithm
    double powers[entries];  // of two, from 1 up to 2
  };

  static __device__ __forceinline__ Tables& tables() {
    __shared__ Tables own;
    return own;
  }
};

}  // namespace taskrun
