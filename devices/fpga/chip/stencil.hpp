// The stencil pattern. Each tile of y streams once, with its halo, through shift buffers: two
// planes, two lines of each of three planes, and a window. The window's centre lags the input by a
// plane, a line and a cell.
#pragma once

#include "devices/fpga/chip/word.hpp"
#include "devices/patterns/lane.hpp"
#include "devices/patterns/stencil.hpp"

namespace taskrun {
namespace chip {

// A periodic line comes with its last cell before it and its first after it. The site's span is a
// line, and its store a tile's plane.
template <class Body, class Real>
struct Stencil {
  struct Table {
    typename Body::template Constants<Real> constants;
    Box box;
    int rows;  // of a tile
  };

  template <class Site>
  struct ShiftBuffers {
    typename Site::template Store<Real> planes[Body::inputs][2];
    typename Site::template ByColumn<Real> lines[Body::inputs][3][2], profiles[profile_slots<Body>];
    Window<Body, Lane<Real>> window{};

    TASKRUN_INLINE explicit ShiftBuffers(const Build& build) {
      TASKRUN_HLS(ARRAY_PARTITION variable = planes complete dim = 1)
      TASKRUN_HLS(ARRAY_PARTITION variable = planes complete dim = 2)
      TASKRUN_HLS(ARRAY_PARTITION variable = lines complete dim = 1)
      TASKRUN_HLS(ARRAY_PARTITION variable = lines complete dim = 2)
      TASKRUN_HLS(ARRAY_PARTITION variable = lines complete dim = 3)
      TASKRUN_HLS(ARRAY_PARTITION variable = profiles complete dim = 1)
      for (int at = 0; at < 2 * Body::inputs; ++at) planes[at / 2][at % 2].fit(build.store);
      for (int at = 0; at < 6 * Body::inputs; ++at)
        lines[at / 6][at / 2 % 3][at % 2].fit(build.span);
      for (auto& profile : profiles) profile.fit(build.span);
    }

    TASKRUN_INLINE void shift_in(int input, int in_plane, int z, Real value) {
      const Real across[3] = {planes[input][0][in_plane], planes[input][1][in_plane], value};
      planes[input][0][in_plane] = across[1];
      planes[input][1][in_plane] = across[2];
      for (int x = 0; x < 3; ++x) {
        const Real along[3] = {lines[input][x][0][z], lines[input][x][1][z], across[x]};
        lines[input][x][0][z] = along[1];
        lines[input][x][1][z] = along[2];
        for (int y = 0; y < 3; ++y) {
          Lane<Real>* const cells = window.values[input][x][y];
          cells[0] = cells[1];
          cells[1] = cells[2];
          cells[2] = along[y];
        }
      }
    }
  };

  template <class Site, class... Ports>
  static TASKRUN_INLINE void run(const Site& site, const Launch& launch, const Table* given,
                                 Ports*... each_port) {
    Real* const ports[] = {each_port...};
    const Table table = *given;
    ShiftBuffers<Site> buffers(site.build());
    for (int index = 0; index < Body::profiles; ++index)
      for (int z = 0; z < table.box.nz; ++z)
        buffers.profiles[index][z] = ports[Body::inputs + index][z];
    for (int row = 0; row < table.box.ny; row += table.rows)
      run_tile(table, launch, row,
               row + table.rows < table.box.ny ? row + table.rows : table.box.ny, ports, buffers);
  }

 private:
  template <class Buffers>
  static TASKRUN_INLINE void run_tile(const Table& table, const Launch& launch, int first_row,
                                      int end_row, Real* const* ports, Buffers& buffers) {
    const Box box = table.box;
    const auto first = static_cast<int>(launch.first_block);
    const auto end = static_cast<int>(launch.end_block);
    std::int64_t centre =
        -1;  // where the cell at the window's centre lies, if it is the tile's own
    buffers.window.highest_level = box.nz - 1;
    constexpr int rim = Body::is_periodic ? 1 : 0;
    // One cycle past the halo's last cell pushes the tile's last into the centre.
    for (int x = first - 1, y = first_row - 1, z = -rim, in_plane = 0; x <= end || centre >= 0;) {
      TASKRUN_HLS(PIPELINE II = 1)
      const std::int64_t at = Box::wrapped(x <= end ? x : end, box.nx) * box.plane() +
                              (Box::wrapped(y, box.ny) * box.nz + Box::wrapped(z, box.nz));
      for (int input = 0; input < Body::inputs; ++input)
        buffers.shift_in(input, in_plane, z + rim, ports[input][at]);
      if (centre >= 0) {
        const int level = buffers.window.own_level = z == 0 ? box.nz - 1 : z - 1;
        for (int index = 0; index < Body::profiles; ++index)
          buffers.window.profiles[index] = buffers.profiles[index][level];
        Lane<Real> out[Body::outputs];
        Body::at(table.constants, buffers.window, out);
        for (int output = 0; output < Body::outputs; ++output)
          ports[Body::inputs + Body::profiles + output][centre] = out[output].value;
      }
      centre = x > first && x <= end && y > first_row && z >= 0 && z < box.nz
                   ? (x - 1) * box.plane() + ((y - 1) * box.nz + z)
                   : -1;
      ++in_plane;
      if (++z < box.nz + rim) continue;
      z = -rim;
      if (++y <= end_row) continue;
      y = first_row - 1;
      in_plane = 0;
      ++x;
    }
  }
};

}  // namespace chip
}  // namespace taskrun
