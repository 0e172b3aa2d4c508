#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graphs/optics.hpp"

namespace taskrun::optical {

// Gives another key for the noise, which differs for each number.
std::uint64_t keyed(std::uint64_t key, std::uint64_t number);
std::uint64_t keyed(std::uint64_t key, std::span<const double> data);

// Turns the intensities of a read-out, whose brightest is full scale, into the camera's readings.
// The noise follows from the seed and the key alone.
void read_out(const Optics& optics, std::uint64_t key, std::span<double> intensities);

// Of the points at which a pixel gathers light along one axis, from its centre, in pixels.
std::vector<double> offsets_in_a_pixel(const Optics& optics);

}  // namespace taskrun::optical
