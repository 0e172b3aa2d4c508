// The HLS source of the Fourier stages. A pair of lines is one complex line in the chip's memory.
// It takes a pass of Stockham's scheme for each prime factor, at a complex multiply-add in each
// cycle.
#pragma once

#include "codelets/spectral/complex.hpp"
#include "codelets/spectral/entries.hpp"
#include "devices/fpga/chip/word.hpp"

namespace taskrun {
namespace spectral {

struct LinesShape {
  int first_line, end_line;  // in the table
  int point_stride;
  std::int64_t field_points, field_waves;
};

struct RootedPair {
  LinePair pair;
  int roots;  // where its length's roots of unity start in their table
};

// The site's store holds the longest line.
template <class Real, Direction direction, class Site>
class ChipLines {
 public:
  TASKRUN_INLINE ChipLines(const Site& site, const RootedPair* lines, const Complex<Real>* roots)
      : lines_(lines), all_roots_(roots) {
    data_[0].fit(site.build().store);
    data_[1].fit(site.build().store);
    roots_.fit(site.build().store);
  }

  // Both addresses are those of one field.
  TASKRUN_INLINE void run(const LinesShape& shape, Real* points, Real* waves) {
    for (int line = shape.first_line; line < shape.end_line; ++line) {
      const RootedPair rooted = lines_[line];
      const LinePair& pair = rooted.pair;
      for (int k = 0; k < pair.length; ++k) {
        TASKRUN_HLS(PIPELINE II = 1)
        const Complex<Real> root = all_roots_[rooted.roots + k];
        roots_[k] = {root.re, direction == Direction::inverse ? root.im : -root.im};
        data_[0][k] = direction == Direction::inverse
                          ? term(pair, waves + pair.waves, k)
                          : Complex<Real>{points[pair.first + k * shape.point_stride],
                                          points[pair.second + k * shape.point_stride]};
      }
      const int result = transform(pair.length);
      if (direction == Direction::direct) {
        give_waves(pair, result, waves + pair.waves);
        continue;
      }
      for (int k = 0; k < pair.length; ++k) {
        points[pair.second + k * shape.point_stride] = data_[result][k].im;
        points[pair.first + k * shape.point_stride] = data_[result][k].re;
      }
    }
  }

 private:
  // The first line's wave plus i times the second's. Past the middle, their conjugates.
  static TASKRUN_INLINE Complex<Real> term(const LinePair& pair, const Real* waves, int k) {
    const bool is_mirror = 2 * k > pair.length;
    const int m = is_mirror ? pair.length - k : k;
    if (m > pair.cutoff) return {0, 0};
    const Real* const wave = waves + m * pair.wave_stride;
    const Real sign = is_mirror ? -1 : 1;
    const Complex<Real> first{wave[0], m == 0 ? 0 : sign * wave[1]};
    const Complex<Real> second{pair.is_lone ? 0 : wave[2],
                               m == 0 || pair.is_lone ? 0 : sign * wave[3]};
    return {first.re - second.im, first.im + second.re};
  }

  TASKRUN_INLINE void give_waves(const LinePair& pair, int result, Real* waves) {
    for (int m = 0; m <= pair.stored; ++m) {
      const bool is_carried = m <= pair.cutoff;
      const Complex<Real> own = is_carried ? data_[result][m] : Complex<Real>{0, 0};
      const Complex<Real> mirror = is_carried && m > 0 ? data_[result][pair.length - m] : own;
      const Real scale = 1 / static_cast<Real>(2 * pair.length);
      Real* const wave = waves + m * pair.wave_stride;
      wave[0] = (own.re + mirror.re) * scale;
      wave[1] = (own.im - mirror.im) * scale;
      wave[2] = pair.is_lone ? 0 : (own.im + mirror.im) * scale;
      wave[3] = pair.is_lone ? 0 : (mirror.re - own.re) * scale;
    }
  }

  // Gives the buffer that has the result. Before a pass, each run of `span` numbers is the
  // transform of every (length / span)th term.
  TASKRUN_INLINE int transform(int length) {
    int from = 0;
    for (int span = 1, radix = 2; span < length; span *= radix, from = 1 - from) {
      while (length / span % radix != 0) ++radix;
      const int runs = length / (span * radix);
      for (int input = 0; input < radix; ++input) {
        for (int at = 0, run = 0, k = 0, root = 0; at < length; ++at) {
          TASKRUN_HLS(PIPELINE II = 1)
          const Complex<Real> part = data_[from][(run + input * runs) * span + k] * roots_[root];
          data_[1 - from][at] = input == 0 ? part : data_[1 - from][at] + part;
          k = k + 1 == span ? 0 : k + 1;
          root += input * runs - (root + input * runs >= length ? length : 0);
          if (at + 1 == (run + 1) * span * radix) ++run;
        }
      }
    }
    return from;
  }

  const RootedPair* lines_;
  const Complex<Real>* all_roots_;
  typename Site::template Store<Complex<Real>> data_[2], roots_;
};

template <class Real, Direction direction>
struct FourierOnChip {
  template <class Site>
  static TASKRUN_INLINE void run(const Site& site, const chip::Launch& launch,
                                 const LinesShape* shapes, const RootedPair* lines,
                                 const Complex<Real>* roots, Real* waves, Real* points) {
    const LinesShape rows = shapes[0];
    ChipLines<Real, direction, Site> transform(site, lines, roots);
    for (std::int64_t field = launch.first_block; field < launch.end_block; ++field)
      transform.run(rows, points + field * rows.field_points, waves + field * rows.field_waves);
  }
};

// Between its two passes, each field lies in the scratch of the first.
template <class Real, Direction direction>
struct AreaOnChip {
  template <class Site>
  static TASKRUN_INLINE void run(const Site& site, const chip::Launch& launch,
                                 const LinesShape* shapes, const RootedPair* lines,
                                 const Complex<Real>* roots, Real* points, Real* waves,
                                 Real* scratch) {
    const LinesShape rows = shapes[0], columns = shapes[1];
    Real* const halfway = scratch + launch.first_block * 2 * rows.field_points;
    ChipLines<Real, direction, Site> transform(site, lines, roots);
    for (std::int64_t field = launch.first_block; field < launch.end_block; ++field) {
      if (direction == Direction::direct)
        transform.run(rows, points + field * rows.field_points, halfway);
      transform.run(columns, halfway, waves + field * columns.field_waves);
      if (direction == Direction::inverse)
        transform.run(rows, points + field * rows.field_points, halfway);
    }
  }
};

}  // namespace spectral
}  // namespace taskrun
