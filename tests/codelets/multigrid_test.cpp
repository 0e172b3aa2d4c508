#include "codelets/gcr/hierarchy.hpp"
#include "devices/patterns/median_dual.hpp"
#include "tests/support/support.hpp"

namespace taskrun::test {
namespace {

// Aggregates are largest where the rings just fail to give another band.
TEST(Multigrid, NoStageReachesPastItsHalo) {
  for (const int rows : {1, 2, 3, 7, 12, 17, 22, 37, 52, 67}) {
    const Grid grid = Grid::named(fmt::format("O{}", rows));
    const std::array<double, 4> arguments{grid.number(), 3, 6e6, 2e4};
    const gcr::Hierarchy hierarchy({arguments, {}, Precision::float64}, 1);
    for (const auto& [key, program] : hierarchy.programs)
      EXPECT_LE(program.reach, mesh::nodes_within(grid, gcr::rings_of(key.stage, key.depth)))
          << grid.name() << ", stage " << static_cast<int>(key.stage) << ", depth " << key.depth;
  }
}

}  // namespace
}  // namespace taskrun::test
