#include "devices/patterns/strips.hpp"

#include "tests/support/support.hpp"

namespace taskrun::test {
namespace {

using namespace mesh;

// Counts the owners of each node.
void check_strip(const MedianDual& dual, const StripShape& shape, const Seat* seats, int first_ring,
                 std::vector<int>& owners) {
  for (int index = 0; index < shape.rows() * shape.seats; ++index) {
    const Seat& seat = seats[index];
    if (seat.rim() == Seat::empty) continue;
    const int top = first_ring - 1;
    ASSERT_EQ(dual.ring_of(seat.node()), top + index / shape.seats);
    if (seat.rim() > 0) continue;
    ++owners[seat.node()];
    for (const int face : {east, poleward, equatorward, west, far_equatorward, far_poleward}) {
      const int neighbour = dual.links()[seat.node()].across[face];
      const int row = dual.ring_of(neighbour) - top;
      const int position = seat.beside[Seat::index_of(face)];
      const Seat& other = seats[row * shape.seats + position % shape.seats];
      ASSERT_EQ(position / shape.seats, row % rows_in_a_window);
      ASSERT_EQ(other.node(), neighbour);
      ASSERT_LE(other.rim(), 1);
    }
  }
}

TEST(Strips, OwnEachNodeOnceAndSeatItsNeighbours) {
  for (const char* const name : {"O1", "O2", "O7", "O33", "O150"}) {
    const MedianDual dual(Grid::named(name));
    for (const int levels : {2, 61, 96, 137, 10000}) {
      SCOPED_TRACE(fmt::format("{} x {}", name, levels));
      const StripShape shape = StripShape::of(dual, {dual.nodes(), levels, 1});
      EXPECT_LE(shape.seats * shape.height, threads_in_a_strip);
      EXPECT_GE((shape.storeys - 1) * (shape.height - 2) + shape.height, levels);
      const Strips strips(dual, shape);
      std::vector<int> owners(dual.nodes());
      for (size_t strip = 0; strip < strips.first_rings.size(); ++strip)
        check_strip(dual, shape, &strips.seats[strip * shape.rows() * shape.seats],
                    strips.first_rings[strip], owners);
      EXPECT_EQ(std::ranges::count(owners, 1), dual.nodes());
    }
  }
}

}  // namespace
}  // namespace taskrun::test
