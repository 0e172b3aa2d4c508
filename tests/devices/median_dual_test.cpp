#include "devices/patterns/median_dual.hpp"

#include <hdf5.h>
#include <hdf5_hl.h>

#include <numbers>
#include <numeric>

#include "tests/support/support.hpp"

namespace taskrun::test {
namespace {

using mesh::MedianDual;

struct Edge {
  int from, to;
  double eastward, northward;
};

// In Atlas's order: from the lower number, sorted, and those across the poles last.
std::vector<Edge> edges_of(const MedianDual& dual) {
  std::vector<std::pair<bool, Edge>> all;
  for (int node = 0; node < dual.nodes(); ++node) {
    const mesh::Shape<double>& shape = dual.shapes()[node];
    for (int face = 0; face < mesh::faces; ++face)
      if (const int other = dual.links()[node].across[face]; other > node)
        all.push_back({face == mesh::poleward && shape.open_northward != shape.northward[face],
                       {node, other, 2 * shape.eastward[face], 2 * shape.northward[face]}});
  }
  std::ranges::sort(all, {}, [](const auto& one) {
    return std::tuple(one.first, one.second.from, one.second.to);
  });
  std::vector<Edge> edges;
  edges.reserve(all.size());
  for (const auto& one : all) edges.push_back(one.second);
  return edges;
}

TEST(MedianDual, HasAtlassEdgesNormalsAndAreas) {
  const char* const folder = std::getenv("TASKRUN_DATA");
  const std::string path =
      std::string(folder != nullptr ? folder : TASKRUN_SOURCE "/../shared/data") +
      "/mpdata/atlas_meshes.h5";
  if (!std::filesystem::exists(path) && std::getenv("CI") == nullptr)
    GTEST_SKIP() << path << " is missing; set TASKRUN_DATA";
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
  ASSERT_GE(file, 0);
  for (const auto& [name, count] : {std::pair<std::string, size_t>("O8", 1564), {"O32", 15580}}) {
    const MedianDual dual(Grid::named(name));
    const std::vector<Edge> edges = edges_of(dual);
    ASSERT_EQ(edges.size(), count);
    std::vector<double> ends(2 * count), normals(2 * count), areas(dual.nodes());
    H5LTread_dataset_double(file, (name + "/edges").c_str(), ends.data());
    H5LTread_dataset_double(file, (name + "/normal").c_str(), normals.data());
    H5LTread_dataset_double(file, (name + "/area").c_str(), areas.data());
    for (size_t index = 0; index < count; ++index) {
      ASSERT_EQ(edges[index].from, ends[2 * index]);
      ASSERT_EQ(edges[index].to, ends[2 * index + 1]);
      ASSERT_NEAR(edges[index].eastward, normals[2 * index], 1e-12);
      ASSERT_NEAR(edges[index].northward, normals[2 * index + 1], 1e-12);
    }
    for (int node = 0; node < dual.nodes(); ++node)
      ASSERT_NEAR(dual.area(node) / areas[node], 1, 1e-10);
  }
  H5Fclose(file);
}

TEST(MedianDual, CellsAreClosedAndCoverTheSphere) {
  for (const int rows : {1, 2, 7, 128}) {
    const MedianDual dual(Grid::of(Grid::Kind::octahedral, rows).value());
    long double area = 0;
    for (int node = 0; node < dual.nodes(); ++node) {
      const mesh::Shape<double>& shape = dual.shapes()[node];
      area += dual.area(node);
      ASSERT_NEAR(std::reduce(shape.eastward, shape.eastward + mesh::faces), 0, 1e-14);
      ASSERT_NEAR(std::reduce(shape.northward, shape.northward + mesh::faces), 0, 1e-14);
    }
    EXPECT_NEAR(area, 2 * std::numbers::pi * std::numbers::pi, 1e-13);
    if (rows == 128) {
      EXPECT_EQ(edges_of(dual).size(), 209884);
    }
  }
}

TEST(MedianDual, NeighboursLieWithinTheHalo) {
  const Grid grid = Grid::named("O9");
  const MedianDual dual(grid);
  for (int node = 0; node < dual.nodes(); ++node) {
    const mesh::Links& links = dual.links()[node];
    for (const int other : links.across)
      ASSERT_LE(std::abs(other - node), mesh::nodes_within(grid, 1) - mesh::most_lanes);
    for (const int kept : links.kept)
      ASSERT_THAT(links.across, testing::Contains(kept / mesh::own_faces));
  }
}

}  // namespace
}  // namespace taskrun::test
