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

#include "devices/patterns/columns_body.hpp"
#include "taskrun/codelet.hpp"

#if defined(__CUDACC__)
#include "devices/cuda/columns.cuh"
#elif defined(TASKRUN_ISA)
#include "devices/cpu/columns_simd.hpp"
#else
#include "devices/patterns/columns_codelet.hpp"
#endif

#if !defined(__CUDACC__) && !defined(TASKRUN_ISA)
namespace taskrun::detail {

struct ColumnsFacts {
  CodeletInfo info;
  int fields, slices, constants;
  std::vector<Implementation> (*implementations)(const Signature&);
};

Codelet columns_codelet(const ColumnsFacts& facts);
bool offer(Codelet (*make)());

template <class Body>
constexpr int constants_in = sizeof(typename Body::template Constants<double>) / sizeof(double);

// The file that has the body, which `taskrun export` copies.
template <class Body>
const char* const source_of = nullptr;

template <class Body, class Real, size_t... index>
auto constants_from([[maybe_unused]] std::span<const double> arguments,
                    std::index_sequence<index...>) {
  return typename Body::template Constants<Real>{static_cast<Real>(arguments[index])...};
}

template <class Body>
Codelet make_codelet() {
  const auto implementations = [](const Signature& signature) {
    return columns_implementations<Body>(
        source_of<Body>, signature, [](auto real, std::span<const double> arguments) {
          return constants_from<Body, decltype(real)>(
              arguments, std::make_index_sequence<constants_in<Body>>());
        });
  };
  return columns_codelet(
      {Body::info(), Body::fields, Body::slices, constants_in<Body>, implementations});
}

template <class Body>
const bool is_offered = offer(make_codelet<Body>);

}  // namespace taskrun::detail
#endif

// Outside of any namespace, for a body that is in no unnamed one.
#if defined(__CUDACC__)
#define TASKRUN_COLUMNS_CODELET(Body) TASKRUN_COLUMNS_ON_CUDA(Body)
#elif defined(TASKRUN_ISA)
#define TASKRUN_COLUMNS_CODELET(Body) TASKRUN_COLUMNS_ON_CPU(Body)
#else
#define TASKRUN_COLUMNS_CODELET(Body)                            \
  template <>                                                    \
  const char* const taskrun::detail::source_of<Body> = __FILE__; \
  template const bool taskrun::detail::is_offered<Body>
#endif
