// Partitions points along a Hilbert curve, so that each part is compact in space.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace taskrun {

constexpr int most_curve_bits = 21;

// Of a cell whose coordinates have so many bits, as in Skilling's "Programming the Hilbert curve".
std::uint64_t hilbert_key(std::uint32_t x, std::uint32_t y, std::uint32_t z, int bits);

struct PointCloud {
  std::span<const double> coordinates;  // [point][axis]
  int axes = 3;                         // 1, 2 or 3
  std::span<const double> weights{};    // none: all are 1
};

// The points in the curve's order; those in one cell keep theirs. Both throw InputError.
void order_along_curve(const PointCloud& points, std::span<std::int64_t> order);

// A point belongs to the part whose share holds the weight before it, plus half its own. It gives
// what cutting that order would, but sorts only the points near the cuts.
void partition_along_curve(const PointCloud& points, std::span<const double> shares,
                           std::span<std::int32_t> parts);

}  // namespace taskrun
