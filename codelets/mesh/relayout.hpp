// Moves values between the nodes' layout, which has the levels innermost, and another.
#pragma once

#include "devices/fpga/chip/word.hpp"

namespace taskrun {
namespace mesh {

// The other array is [block][row][node within the block]. Whole fields are one block of all nodes.
struct Crossing {
  int nodes;
  int rows;       // of the other array
  int node_rows;  // of the nodes' array
  int first_row;  // there
  int width;

  TASKRUN_INLINE std::int64_t in_other(int node) const {
    return std::int64_t{node / width} * rows * width + node % width;
  }
  TASKRUN_INLINE std::int64_t in_nodes(int node) const {
    return std::int64_t{node} * node_rows + first_row;
  }
};

enum class Way { columns_to_nodes, nodes_to_columns, fields_to_nodes, nodes_to_fields };

template <class Real>
struct Relayout {
  Crossing crossing;
  bool to_nodes;
  Real* other;
  Real* at_nodes;
  int first_node, end_node, first_row, end_row;

  // The blocks are those of the array that it writes.
  static inline Relayout of(Way way, Crossing crossing, Real* other, Real* at_nodes,
                            std::int64_t first_block, std::int64_t end_block) {
    const bool to_nodes = way == Way::columns_to_nodes || way == Way::fields_to_nodes;
    const auto first = static_cast<int>(first_block);
    const auto end = static_cast<int>(end_block);
    if (way == Way::nodes_to_fields)
      return {crossing, to_nodes, other, at_nodes, 0, crossing.nodes, first, end};
    const int width = to_nodes ? 1 : crossing.width;
    return {crossing, to_nodes,      other,
            at_nodes, first * width, end * width < crossing.nodes ? end * width : crossing.nodes,
            0,        crossing.rows};
  }

  TASKRUN_INLINE void move(std::int64_t in_other, std::int64_t in_nodes, int row) const {
    Real& there = other[in_other + std::int64_t{row} * crossing.width];
    if (to_nodes)
      at_nodes[in_nodes + row] = there;
    else
      there = at_nodes[in_nodes + row];
  }

  // Some nodes at a time, so that both arrays are used a cache line at a time.
  TASKRUN_INLINE void move_all() const {
    constexpr int together = 16;
    for (int first = first_node; first < end_node; first += together) {
      const int count = end_node - first < together ? end_node - first : together;
      std::int64_t starts[together];
      for (int index = 0; index < count; ++index) starts[index] = crossing.in_other(first + index);
      for (int row = first_row; row < end_row; ++row)
        for (int index = 0; index < count; ++index) {
          TASKRUN_HLS(PIPELINE II = 1)
          move(starts[index], crossing.in_nodes(first + index), row);
        }
    }
  }
};

template <class Real, Way way>
struct RelayoutOnChip {
  template <class Site>
  static TASKRUN_INLINE void run(const Site&, const chip::Launch& launch, const Crossing* given,
                                 Real* other, Real* at_nodes) {
    Crossing crossing = *given;
    if (way == Way::columns_to_nodes || way == Way::nodes_to_columns)
      crossing.width = static_cast<int>(launch.width);
    Relayout<Real>::of(way, crossing, other, at_nodes, launch.first_block, launch.end_block)
        .move_all();
  }
};

template <class Real>
void relayout_on_cuda(const Relayout<Real>& relayout, void* stream);

}  // namespace mesh
}  // namespace taskrun
