// Newtonian relaxation of a cold stratosphere, dT/dt = (floor - T) / tau where T < floor. This one
// file is the codelet for CPUs and GPUs, in single and double precision.
#include <taskrun/columns.hpp>

struct Relaxation : taskrun::ColumnsBody {
  enum { temperature, warming, fields };

  static taskrun::CodeletInfo info() {
    return {.name = "relaxation",
            .ports = {{"PT", taskrun::Intent::read_write, {"level", "column"}, "K"},
                      {"warming", taskrun::Intent::write, {"column"}, "K"}},
            .parameters = {{"dt"}, {"tau", 3600}, {"floor", 220}},
            .flops = 25,
            .description = "warms what is colder than a floor, and adds that up over the column"};
  }

  template <class Real>
  struct Constants {
    Real dt, tau, floor;
  };

  template <class V>
  struct Carry {
    V closed;  // the part of the gap that one step closes
    V sum;
  };

  template <class C, class V, class Cell>
  static TASKRUN_INLINE void begin(const C& c, Carry<V>& carry, const Cell&) {
    carry.closed = 1 - exp(V(-c.dt / c.tau));
    carry.sum = 0;
  }

  template <class C, class V, class Cell>
  static TASKRUN_INLINE void level(const C& c, Carry<V>& carry, const Cell& cell) {
    const V kelvin = cell.layer(temperature);
    const V change = carry.closed * max(c.floor - kelvin, 0);
    cell.set_layer(temperature, kelvin + change);
    carry.sum += change;
  }

  template <class C, class V, class Cell>
  static TASKRUN_INLINE void end(const C&, Carry<V>& carry, const Cell& cell) {
    cell.set_column(warming, carry.sum);
  }
};

TASKRUN_COLUMNS_CODELET(Relaxation);
