// The compute stage of the columns pattern. A pass of columns goes through one pipeline level by
// level, and is long enough for a column's carry to be ready when its turn comes again.
//
// Step 0 takes what must be there ahead, step l + 1 computes level l, and the last step gives what
// is left.
#pragma once

#include "devices/fpga/chip/word.hpp"
#include "devices/patterns/lane.hpp"

namespace taskrun {
namespace chip {

// The places of a cell's values. `next` is the level or the interface below.
struct Slots {
  int fields, slices;

  constexpr int here(int field, int slice) const { return field * slices + slice; }
  constexpr int next(int field) const { return fields * slices + field; }
  constexpr int surface(int field) const { return next(fields) + field; }
  constexpr int count() const { return surface(fields); }
};

// Cell of devices/patterns/columns.hpp, over registers.
template <class Body, class Real>
class RegisterCell {
 public:
  using Number = Lane<Real>;

  TASKRUN_INLINE RegisterCell(Real* values, int level, int levels)
      : values_(values), level_(level), levels_(levels) {}

  TASKRUN_INLINE int level() const { return level_; }
  TASKRUN_INLINE bool is_lowest() const { return level_ == levels_ - 1; }

  TASKRUN_INLINE Number layer(int field, int slice = 0) const {
    return values_[at().here(field, slice)];
  }
  TASKRUN_INLINE Number layer_below(int field) const { return values_[at().next(field)]; }
  TASKRUN_INLINE void set_layer(int field, Number value) const { set_layer(field, 0, value); }
  TASKRUN_INLINE void set_layer(int field, int slice, Number value) const {
    values_[at().here(field, slice)] = value.value;
  }

  TASKRUN_INLINE Number upper(int field) const { return layer(field); }
  TASKRUN_INLINE Number lower(int field) const { return layer_below(field); }
  TASKRUN_INLINE Number surface(int field) const { return values_[at().surface(field)]; }
  TASKRUN_INLINE void set_upper(int field, Number value) const { set_layer(field, value); }
  TASKRUN_INLINE void set_lower(int field, Number value) const {
    values_[at().next(field)] = value.value;
  }

  TASKRUN_INLINE Number column(int field) const { return layer(field); }
  TASKRUN_INLINE Number integer_column(int field) const { return layer(field); }
  TASKRUN_INLINE void set_column(int field, Number value) const { set_layer(field, value); }

 private:
  static constexpr Slots at() { return {Body::fields, Body::slices}; }

  Real* values_;
  int level_, levels_;
};

// The site's places are pairs of slots: what the first holds after a step, the second has in the
// column's next.
template <class Body, class Real>
struct Columns {
  using Constants = typename Body::template Constants<Real>;
  using Carry = typename Body::template Carry<Lane<Real>>;
  static constexpr int slots = Slots{Body::fields, Body::slices}.count();

  template <class Site, class Take, class Give>
  static TASKRUN_INLINE void run(const Site& site, const Launch& launch, const Constants& constants,
                                 Take take, Give give) {
    const Build build = site.build();
    typename Site::template ByColumn<Carry> carry;
    typename Site::template ByColumn<Real> held[Site::at_most(slots)];
    Word in[slots] = {}, out[slots] = {};
    TASKRUN_HLS(ARRAY_PARTITION variable = held complete dim = 1)
    TASKRUN_HLS(ARRAY_PARTITION variable = in complete dim = 0)
    TASKRUN_HLS(ARRAY_PARTITION variable = out complete dim = 0)
    carry.fit(build.span);
    for (int hold = 0; 2 * hold < build.places; ++hold) held[hold].fit(build.span);

    const auto advance = [&](int step, int column) __attribute__((always_inline)) {
      Real values[slots] = {};
      TASKRUN_HLS(ARRAY_PARTITION variable = values complete)
      for (int hold = 0; 2 * hold < build.places; ++hold)
        if (step > 0) values[site.place(2 * hold + 1)] = held[hold][column];
      for (int index = 0; index < build.inputs; ++index) {
        const Tap tap = site.input(index);
        const int lane = column & (lanes_of(tap.element) - 1);
        if (tap.row_at(step) < 0) continue;
        if (lane == 0) in[index] = take(index);
        values[tap.slot] = unpack<Real>(in[index], tap.element, lane);
      }
      if (step > 0 && step <= build.levels) {
        const RegisterCell<Body, Real> cell(values, step - 1, build.levels);
        Carry kept = carry[column];
        if (step == 1) Body::begin(constants, kept, cell);
        Body::level(constants, kept, cell);
        if (step == build.levels) Body::end(constants, kept, cell);
        carry[column] = kept;
      }
      for (int hold = 0; 2 * hold < build.places; ++hold)
        held[hold][column] = values[site.place(2 * hold)];
      for (int index = 0; index < build.outputs; ++index) {
        const Tap tap = site.output(index);
        const int lane = column & (lanes_of(tap.element) - 1);
        if (tap.row_at(step) < 0) continue;
        pack(out[index], tap.element, lane, values[tap.slot]);
        if (lane + 1 == lanes_of(tap.element)) give(index, tap.row_at(step), out[index]);
      }
    };

    for (std::int64_t pass = launch.first_column(); pass < launch.end_column();
         pass += build.span) {
      const int busy = launch.columns_from(pass, build.span) / build.copies;
      const int cycles = busy > build.latency ? busy : build.latency;  // a short pass idles
      for (int step = 0, cycle = 0; step < build.steps;) {
        TASKRUN_HLS(PIPELINE II = 1)
        TASKRUN_HLS(DEPENDENCE variable = carry type = inter direction = RAW distance =
                        Site::latency dependent = true)
        TASKRUN_HLS(DEPENDENCE variable = held type = inter direction = RAW distance =
                        Site::latency dependent = true)
        for (int copy = 0; copy < build.copies; ++copy)
          if (cycle < busy) advance(step, cycle * build.copies + copy);
        if (++cycle < cycles) continue;
        cycle = 0;
        ++step;
      }
    }
  }
};

}  // namespace chip
}  // namespace taskrun
