// The median-dual mesh of an octahedral grid, as Atlas makes it, but without copies of nodes. Nodes
// are the grid's points. Its geometry is flat, in radians of longitude and latitude.
//
// Each hemisphere is four triangles of a regular lattice, so every node can keep three of its
// edges.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "devices/patterns/mesh.hpp"
#include "graphs/blocks.hpp"
#include "graphs/grid.hpp"

namespace taskrun::mesh {

struct Point {
  double longitude, latitude;
};

// Where a node lies in the lattice.
struct Site {
  int triangle;  // of the eight
  int row;       // from its pole
  int place;     // in that row, eastward
};

class MedianDual {
 public:
  // All who use one grid at a time share its mesh.
  static std::shared_ptr<const MedianDual> of(Grid grid);
  explicit MedianDual(Grid grid);

  [[nodiscard]] int nodes() const { return starts_.back(); }
  [[nodiscard]] int rings() const { return static_cast<int>(latitudes_.size()); }
  // Cut to the rings that exist.
  [[nodiscard]] BlockRange nodes_of(BlockRange rings) const;
  [[nodiscard]] int ring_of(std::int64_t node) const;
  [[nodiscard]] BlockRange rings_of(BlockRange nodes) const {
    return {ring_of(nodes.first), ring_of(nodes.end - 1) + 1};
  }
  // To whole rings, and so many more on either side.
  [[nodiscard]] BlockRange widened(BlockRange nodes, int rings) const;
  [[nodiscard]] Point point(int node) const;
  [[nodiscard]] Site site(int node) const;
  [[nodiscard]] double area(int node) const { return 1 / shapes_[node].per_area; }

  [[nodiscard]] const std::vector<Links>& links() const { return links_; }
  [[nodiscard]] const std::vector<Shape<double>>& shapes() const { return shapes_; }
  template <class Real>
  [[nodiscard]] std::vector<Shape<Real>> rounded_shapes() const;

  // The links of each band of this many rings, by longitude.
  static constexpr int rings_in_a_band = 4;
  [[nodiscard]] std::vector<Links> links_in_patches() const;

  // By node, through its own horizontal faces. It has no divergence.
  [[nodiscard]] std::vector<std::array<double, up>> flow_of(
      const std::function<double(Point)>& stream_function) const;

 private:
  struct Corner {
    int node;
    Point point;
  };
  // Calls visit(from, to, the cell's centre) for each side of each cell, anticlockwise.
  template <class Visit>
  void for_each_side(const Visit& visit) const;
  [[nodiscard]] int length_of(int ring) const { return starts_[ring + 1] - starts_[ring]; }
  [[nodiscard]] int face_towards(int node, int neighbour) const;
  void link_ring(int ring);
  void measure();

  std::vector<int> starts_{0};
  std::vector<double> latitudes_;
  std::vector<Links> links_;
  std::vector<Shape<double>> shapes_;
};

// Why the grid has no mesh, or nothing.
std::string fault_of(Grid grid);

int longest_ring(Grid grid);
// A CPU may read so many values past a column's end.
constexpr int most_lanes = 16;
// No node is further than this from one that is so many rings away; and that much is to spare.
int nodes_within(Grid grid, int rings);

}  // namespace taskrun::mesh
