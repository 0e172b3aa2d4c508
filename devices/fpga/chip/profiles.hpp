// The compute stage of a profile body. A bunch of columns arrives in buffers on the chip, the body
// takes them one by one, and the results leave.
#pragma once

#include "devices/fpga/chip/word.hpp"
#include "devices/patterns/lane.hpp"

namespace taskrun {
namespace chip {

// What both views of a column have, since one pipeline does all the work.
struct LoneWorker {
  static constexpr int worker() { return 0; }
  static constexpr int workers() { return 1; }
  static TASKRUN_INLINE void meet() {}
};

// Column of devices/patterns/profiles.hpp. The site's places give each field's first row in the
// store, or -1 if it is absent. The scratch has one column, and comes last.
template <class Body, class Real, class Site, class Store>
class BufferedColumn : public LoneWorker {
 public:
  using Work = typename Body::template Arithmetic<Real>;
  using Number = Lane<Work>;

  TASKRUN_INLINE BufferedColumn(const Site& site, Store& store, int column)
      : site_(site), store_(store), column_(column) {}

  TASKRUN_INLINE int levels() const { return site_.build().levels; }
  TASKRUN_INLINE bool has(int field) const { return site_.place(field) >= 0; }
  TASKRUN_INLINE Number get(int field, int row = 0) const { return at(field, row); }
  template <class Stored = Real>
  TASKRUN_INLINE void set(int field, int row, Number value) const {
    if (has(field)) at(field, row) = static_cast<Work>(static_cast<Stored>(value.value));
  }
  TASKRUN_INLINE Number get_double(int field) const { return get(field); }
  TASKRUN_INLINE void set_double(int field, Number value) const { set<double>(field, 0, value); }
  TASKRUN_INLINE Number recall(int slot, int row) const { return kept(slot, row); }
  TASKRUN_INLINE void keep(int slot, int row, Number value) const { kept(slot, row) = value.value; }

  TASKRUN_INLINE Work& at(int field, int row) const {
    return store_[(site_.place(field) + row) * bunch + column_];
  }

 private:
  TASKRUN_INLINE Work& kept(int slot, int row) const {
    return store_[site_.place(Body::fields) * bunch + row * Body::slots + slot];
  }

  const Site& site_;
  Store& store_;
  int column_;
};

template <class Body, class Real>
struct Profiles {
  using Constants = typename Body::template Constants<Real>;
  using Work = typename Body::template Arithmetic<Real>;

  template <class Site, class Take, class Give>
  static TASKRUN_INLINE void run(const Site& site, const Launch& launch, const Constants& constants,
                                 Take take, Give give) {
    using Store = typename Site::template Store<Work>;
    using View = BufferedColumn<Body, Real, Site, Store>;
    const Build build = site.build();
    Store store;
    store.fit(build.store);
    for (std::int64_t pass = launch.first_column(); pass < launch.end_column(); pass += bunch) {
      for (int step = 0; step < build.steps; ++step) {
        for (int index = 0; index < build.inputs; ++index) {
          TASKRUN_HLS(UNROLL)
          const Tap tap = site.input(index);
          Word word = {};
          for (int column = 0; column < bunch && tap.row_at(step) >= 0; ++column) {
            TASKRUN_HLS(PIPELINE II = 1)
            const int lane = column % lanes_of(tap.element);
            if (lane == 0) word = take(index);
            View(site, store, column).at(tap.slot, tap.row_at(step)) =
                unpack<Work>(word, tap.element, lane);
          }
        }
      }
      for (int column = 0; column < bunch; ++column)
        Body::template run<Lane<Work>>(constants, View(site, store, column));
      for (int step = 0; step < build.steps; ++step) {
        for (int index = 0; index < build.outputs; ++index) {
          TASKRUN_HLS(UNROLL)
          const Tap tap = site.output(index);
          Word word = {};
          for (int column = 0; column < bunch && tap.row_at(step) >= 0; ++column) {
            TASKRUN_HLS(PIPELINE II = 1)
            const int lane = column % lanes_of(tap.element);
            pack(word, tap.element, lane, View(site, store, column).at(tap.slot, tap.row_at(step)));
            if (lane + 1 == lanes_of(tap.element)) give(index, tap.row_at(step), word);
          }
        }
      }
    }
  }
};

}  // namespace chip
}  // namespace taskrun
