// A codelet of a user's own on the columns pattern: one body, for every device. docs/codelets.md is
// the guide. CMake's taskrun_add_plugin and taskrun_target_codelets compile a file of them once for
// each kind of device, and once to register them.
//
//   struct Cooling : taskrun::ColumnsBody {
//     enum { T, fields };
//     static taskrun::CodeletInfo info() {
//       return {"cooling", {{"PT", taskrun::Intent::read_write}}, {{"dt"}, {"rate", 1e-5}}};
//     }
//     template <class Real> struct Constants { Real dt, rate; };
//     template <class C, class Carry, class Cell>
//     static TASKRUN_INLINE void level(const C& c, Carry&, const Cell& cell) {
//       cell.set_layer(T, cell.layer(T) - c.dt * c.rate);
//     }
//   };
//   TASKRUN_COLUMNS_CODELET(Cooling);
#pragma once

#include "devices/patterns/columns_kernel.hpp"
#include "taskrun/codelet.hpp"

#if defined(__CUDACC__)
#include "devices/cuda/columns.cuh"
#elif defined(TASKRUN_ISA)
#include "devices/cpu/columns_simd.hpp"
#endif

namespace taskrun {

// What a body may override. It adds `info`, `level` and `fields`, of which each is a port, in
// order.
struct ColumnsBody {
  static constexpr int slices = 1;  // of ports with three dimensions
  template <class Real>
  struct Constants {};  // one Real for each parameter, in order
  template <class V>
  struct Carry {};

  template <class C, class Kept, class Cell>
  static TASKRUN_INLINE void begin(const C&, Kept&, const Cell&) {}
  template <class C, class Kept, class Cell>
  static TASKRUN_INLINE void end(const C&, Kept&, const Cell&) {}
};

namespace detail {

using ColumnsMaker = std::unique_ptr<Kernel> (*)(const KernelSetup&, const Signature&);

struct ColumnsFacts {
  CodeletInfo info;
  int fields, slices, constants;
  bool has_cuda;
  ColumnsMaker in_single, in_double;
};

Codelet columns_codelet(const ColumnsFacts& facts);
bool offer(Codelet (*make)());

template <class Body>
constexpr int constants_in = sizeof(typename Body::template Constants<double>) / sizeof(double);

template <class Body, class Real>
std::unique_ptr<Kernel> make_kernel(const KernelSetup& setup, const Signature& signature) {
  return [&]<size_t... index>(std::index_sequence<index...>) {
    return std::make_unique<ColumnsKernel<Body, Real>>(
        setup, signature,
        typename Body::template Constants<Real>{static_cast<Real>(setup.call.arguments[index])...});
  }
  (std::make_index_sequence<constants_in<Body>>());
}

template <class Body>
Codelet make_codelet() {
#ifdef TASKRUN_CUDA
  constexpr bool has_cuda = true;
#else
  constexpr bool has_cuda = false;
#endif
  return columns_codelet({Body::info(), Body::fields, Body::slices, constants_in<Body>, has_cuda,
                          make_kernel<Body, float>, make_kernel<Body, double>});
}

template <class Body>
const bool is_offered = offer(make_codelet<Body>);

}  // namespace detail
}  // namespace taskrun

// Outside of any namespace, for a body that is in no unnamed one.
#if defined(__CUDACC__)
#define TASKRUN_COLUMNS_CODELET(Body) TASKRUN_COLUMNS_ON_CUDA(Body)
#elif defined(TASKRUN_ISA)
#define TASKRUN_COLUMNS_CODELET(Body) TASKRUN_COLUMNS_ON_CPU(Body)
#else
#define TASKRUN_COLUMNS_CODELET(Body) template const bool taskrun::detail::is_offered<Body>
#endif
