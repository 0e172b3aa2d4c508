// The points pattern: a body is a plain struct whose operator()(index) handles one element, in any
// order. Each device's runner is instantiated beside the codelet, by that device's compiler.
#pragma once

#include <cstdint>

#include "devices/cpu/isa.hpp"
#include "devices/kernel.hpp"

namespace taskrun {

template <Isa isa, class Body>
void run_points_on_cpu(const Body& body, std::int64_t count, Stream);

template <class Body>
void run_points_on_cuda(const Body& body, std::int64_t count, Stream stream);

}  // namespace taskrun
