#include "graphs/spectra.hpp"
#include "tests/support/support.hpp"

namespace taskrun::test {
namespace {

using testing::HasSubstr;

TEST(Grids, HaveTheSizesOfTheirDefinitions) {
  EXPECT_EQ(Grid::named("O640").points(), 1'661'440);
  EXPECT_EQ(Grid::named("n80").points(), 35'718);
  EXPECT_EQ(Grid::named(" F48 ").points(), 18'432);
  EXPECT_EQ(coefficients_of(639), 410'240);
  EXPECT_EQ(truncation_with(410'240), 639);
  EXPECT_EQ(truncation_with(410'242), std::nullopt);
  EXPECT_EQ(ellipse_starts(99, 89).back(), 28'044);
  EXPECT_EQ(ellipse_starts(49, 44).back(), 6'948);
}

TEST(Grids, AreKnownByTheirRows) {
  EXPECT_EQ(Grid::with_rows({20, 24, 24, 20}).name(), "O2");
  EXPECT_EQ(Grid::with_rows({4, 4}).name(), "F1");
  const Grid other = Grid::with_rows({7, 9, 9, 7});
  EXPECT_EQ(Grid::from_number(other.number()), other);
  EXPECT_NE(Grid::with_rows({9, 7, 7, 9}), other);
  EXPECT_THAT(other.lengths(), testing::ElementsAre(7, 9));
  EXPECT_EQ(Grid::from_number(96), std::nullopt);
}

TEST(Grids, IntegratePolynomialsExactly) {
  for (const char* name : {"F1", "F3", "O1280"}) {
    const Grid grid = Grid::named(name);
    const int power = 4 * grid.rows() - 2;
    long double mean = 0;
    for (const Latitude& row : grid.latitudes()) mean += 2 * row.weight * std::pow(row.sine, power);
    EXPECT_NEAR(static_cast<double>(mean * (power + 1)), 1, 1e-13) << name;
  }
}

TEST(Grids, CutTheWavenumbersOfShortRows) {
  const FourierLayout layout(Grid::named("O640"), 639);
  EXPECT_EQ(layout.rows[0].cutoff, 8);
  EXPECT_EQ(layout.rows[4].cutoff, 16);
  EXPECT_LT(layout.rows[439].cutoff, 639);
  EXPECT_EQ(layout.rows[440].cutoff, 639);
}

std::string including_spectral(const std::string& settings) {
  return "outputs: 'spec' inputs: 'spec' steps { include { graph: 'spectral' set: [" + settings +
         "] } }";
}

TEST(GridParameters, FollowWhatAnIncludeSets) {
  const auto points = [](const std::string& settings) {
    const Problem problem = problem_of(including_spectral(settings));
    return problem.extent(buffer_named(problem, "spectral.grid")).rows;
  };
  EXPECT_EQ(points("'grid=f16'"), 2048);
  EXPECT_EQ(points("'truncation=15'"), 1600);
  EXPECT_EQ(points("'grid=classic(2 * 40)'"), 35'718);
  EXPECT_THAT(message_of<InputError>([&] { points("'grid=G16'"); }), HasSubstr("'G16' is no grid"));
}

TEST(GridParameters, LookAheadOnlyInOrElse) {
  const auto graph = [](const std::string& first) {
    return "parameters [{ name: 'a' default: '" + first + "' }, { name: 'b' default: '5' }]" +
           vectors(1, "y") + "outputs: 'y'" + task("fill", "y=y");
  };
  EXPECT_EQ(problem_of(graph("or_else(b + 1, 2)")).parameters[0].second, 2);
  EXPECT_EQ(problem_of(graph("or_else(b + 1, 2)"), {"b=7"}).parameters[0].second, 8);
  EXPECT_THAT(message_of<InputError>([&] { problem_of(graph("or_else(1, b)")); }),
              HasSubstr("there is no parameter 'b'"));
}

}  // namespace
}  // namespace taskrun::test
