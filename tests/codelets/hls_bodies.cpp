#include "tests/codelets/hls_bodies.hpp"

#include "codelets/physics/update.hpp"
#include "codelets/radiation/bodies.hpp"
#include "devices/patterns/lane.hpp"

static_assert(__cplusplus == 201402L, "HLS compilers take C++14");

namespace taskrun {
namespace {

template <class Real>
struct PlainMemory {
  using Number = Lane<Real>;
  using Index = int;

  Number load(const Real* from) const { return *from; }
  Number load_and_fetch_ahead(const Real* from) const { return *from; }
  Number load_integers(const std::int32_t* from) const { return *from; }
  void store(Real* to, Number value) const { *to = value.value; }
};

template <class Body, class Real>
void sweep_all(const ColumnSweep<Body, Real>& sweep) {
  for (int column = 0; column < sweep.columns; ++column)
    sweep_column(sweep, PlainMemory<Real>{}, column / sweep.block_width,
                 column % sweep.block_width);
}

struct OneWorker {
  using Number = Lane<double>;
  static constexpr int lanes = 1;

  static bool has_column() { return true; }
  static int lane() { return 0; }
  static int worker() { return 0; }
  static int workers() { return 1; }
  static void meet() {}
  static Number load(const double* from) { return *from; }
  static void store(double* to, Number value) { *to = value.value; }
};

}  // namespace

// Nothing calls these; they are here for their symbols.
void sweep_one_by_one(const ColumnSweep<physics::Update, double>& sweep) { sweep_all(sweep); }

template <class Body>
void run_profile(const ColumnSweep<Body, double>& sweep) {
  Body::template run<Lane<double>>(sweep.constants,
                                   Column<Body, double, OneWorker>(sweep, {}, 0, 0, 0));
}
#define INSTANTIATE(Body) template void run_profile(const ColumnSweep<Body, double>&)
TASKRUN_EACH_RADIATION_BODY(INSTANTIATE);

void sweep_one_by_one(const ColumnSweep<cloudsc::Scheme, double>& sweep) { sweep_all(sweep); }
void sweep_one_by_one(const ColumnSweep<cloudsc::Budget, double>& sweep) { sweep_all(sweep); }
void sweep_one_by_one(const ColumnSweep<cloudsc::Fused, double>& sweep) { sweep_all(sweep); }
void sweep_one_by_one(const ColumnSweep<cloudsc::Fused, float>& sweep) { sweep_all(sweep); }

}  // namespace taskrun
