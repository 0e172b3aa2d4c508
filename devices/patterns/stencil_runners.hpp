// Each device's runner of the stencil pattern is instantiated beside the codelet, by that device's
// compiler.
#pragma once

#include "devices/cpu/isa.hpp"
#include "devices/kernel.hpp"
#include "devices/patterns/stencil.hpp"

namespace taskrun {

struct StencilPiece {
  BlockRange x, y;    // a GPU takes all y
  bool bypass_cache;  // the outputs are too large to be found in a cache later
};

template <Isa isa, class Body, class Real>
void stencil_on_cpu(const StencilSweep<Body, Real>& sweep, StencilPiece piece, Stream);

template <class Body, class Real>
void stencil_on_cuda(const StencilSweep<Body, Real>& sweep, StencilPiece piece, Stream stream);

}  // namespace taskrun

// After devices/cpu/stencil_simd.hpp, or periodic_stencil_simd.hpp.
#define TASKRUN_STENCIL_ON_CPU(Body)                                                              \
  template void stencil_on_cpu<Isa::TASKRUN_ISA>(const StencilSweep<Body, float>&, StencilPiece,  \
                                                 Stream);                                         \
  template void stencil_on_cpu<Isa::TASKRUN_ISA>(const StencilSweep<Body, double>&, StencilPiece, \
                                                 Stream)
