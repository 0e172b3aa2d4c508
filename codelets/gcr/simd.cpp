// Compiled once for each instruction set.
#include "codelets/gcr/hierarchy.hpp"
#include "codelets/gcr/krylov.hpp"
#include "codelets/gcr/modes.hpp"
#include "codelets/gcr/operator.hpp"
#include "devices/cpu/mesh_simd.hpp"

namespace taskrun {

TASKRUN_MESH_ON_CPU(gcr::Density);
TASKRUN_MESH_ON_CPU(gcr::Gradient);
TASKRUN_MESH_ON_CPU(gcr::Convergence);
TASKRUN_MESH_ON_CPU(gcr::Coefficients);
TASKRUN_MESH_ON_CPU(gcr::Jacobi);
TASKRUN_MESH_ON_CPU(gcr::Factorise);
TASKRUN_MESH_ON_CPU(gcr::ColumnDensity);
TASKRUN_MESH_ON_CPU(gcr::DensityMoments);
TASKRUN_MESH_ON_CPU(gcr::Modes);
TASKRUN_MESH_ON_CPU(gcr::ToModes);
TASKRUN_MESH_ON_CPU(gcr::AddModes);
TASKRUN_MESH_ON_CPU(gcr::Moments);
TASKRUN_MESH_ON_CPU(gcr::FirstSquares);
TASKRUN_MESH_ON_CPU(gcr::Start);
TASKRUN_MESH_ON_CPU(gcr::Products);
TASKRUN_MESH_ON_CPU(gcr::Factors);
TASKRUN_MESH_ON_CPU(gcr::Orthogonalise);
TASKRUN_MESH_ON_CPU(gcr::Length);
TASKRUN_MESH_ON_CPU(gcr::Advance);
TASKRUN_MESH_ON_CPU(gcr::Progress);
TASKRUN_MESH_ON_CPU(gcr::Residual);
TASKRUN_MESH_ON_CPU(gcr::Mean);
TASKRUN_MESH_ON_CPU(gcr::Shift);
TASKRUN_MESH_ON_CPU(gcr::Line);

namespace gcr {
namespace {

// A register of modes, or the last few.
template <class Real, bool is_full>
struct SomeModes {
  using V = Lanes<Real>;

  int count;

  [[nodiscard]] TASKRUN_INLINE V load(const Real* from) const {
    if constexpr (is_full)
      return simd::doubled(V::Batch::load_unaligned(from));
    else
      return simd::load_where(simd::counting_from<Real>(0) < count, from);
  }
  TASKRUN_INLINE void store(Real* to, V value) const {
    simd::store_first(is_full ? V::half : count, to, value);
  }
};

}  // namespace

template <Isa isa, class Real>
void operate_on_cpu(const Cycle<Real>& shared, const Operation& given, BlockRange rows, int,
                    Stream) {
  constexpr int lanes = Lanes<Real>::half;
  const Cycle<Real> cycle = shared;
  const Operation operation = given;
  for (auto row = static_cast<int>(rows.first); row < rows.end; ++row) {
    const auto operate = [&](int mode, const auto& some) TASKRUN_INLINE_LAMBDA {
      cycle.finish(operation, row, mode, some, cycle.product(operation, row, mode, some, 0, 1));
    };
    int mode = 0;
    for (; mode + lanes <= cycle.modes; mode += lanes) operate(mode, SomeModes<Real, true>{lanes});
    if (mode + 1 == cycle.modes)
      operate(mode, OneMode<Lane<Real>>());
    else if (mode < cycle.modes)
      operate(mode, SomeModes<Real, false>{cycle.modes - mode});
  }
}

template void operate_on_cpu<Isa::TASKRUN_ISA>(const Cycle<float>&, const Operation&, BlockRange,
                                               int, Stream);
template void operate_on_cpu<Isa::TASKRUN_ISA>(const Cycle<double>&, const Operation&, BlockRange,
                                               int, Stream);

}  // namespace gcr
}  // namespace taskrun
