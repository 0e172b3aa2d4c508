// Smoothed aggregation. A centred gradient on a triangular lattice is
// blind not only to constants, but to five patterns that alternate from node to node. No smoother
// damps those, and a coarser octahedral mesh cannot hold them, so each aggregate carries all six.
#include "codelets/gcr/hierarchy.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/SparseCore>
#include <map>
#include <numbers>
#include <numeric>

#include "devices/patterns/mesh_kernel.hpp"

namespace taskrun::gcr {
namespace {

using Matrix = Eigen::SparseMatrix<double, Eigen::RowMajor>;
using Entries = std::vector<Eigen::Triplet<double>>;
using Eigen::VectorXd;
using std::numbers::pi;

constexpr int patterns = 6;
constexpr double first_side = 5, coarsening = 3;  // of an aggregate, in rings
constexpr int most_direct_rows = 320;
constexpr int none = Operation::none;

// Of the unit square that each of the mesh's eight triangles is stretched to.
struct Position {
  int triangle;
  double from_pole, eastward;
};

struct Level {
  Matrix a;
  Eigen::Matrix<double, Eigen::Dynamic, patterns> blind;
  std::vector<Position> positions;
  std::vector<int> nodes{};  // where each row lies, and no other of its level
};

Matrix matrix_of(Eigen::Index rows, Eigen::Index columns, const Entries& entries) {
  Matrix matrix(rows, columns);
  matrix.setFromTriplets(entries.begin(), entries.end());
  return matrix;
}

// Scaled on both sides by the root of a node's area on the sphere, so that a shift adds the
// identity.
Level finest_level(const mesh::MedianDual& dual, const VectorXd& roots) {
  Entries gradient, divergence;
  Level level{{}, {dual.nodes(), patterns}, {}};
  for (int node = 0; node < dual.nodes(); ++node) {
    const mesh::Shape<double>& shape = dual.shapes()[node];
    for (int face = 0; face < mesh::faces; ++face) {
      const double eastward = shape.eastward[face];
      const double open = face == mesh::poleward ? shape.open_northward : shape.northward[face];
      if (mesh::is_vertical(face)) continue;
      for (const int end : {node, dual.links()[node].across[face]}) {
        const double scale = shape.per_area / roots[end];
        gradient.emplace_back(2 * node, end, eastward * scale * shape.per_cosine);
        gradient.emplace_back(2 * node + 1, end, shape.northward[face] * scale * shape.cosine);
        divergence.emplace_back(node, 2 * end, -eastward / roots[node]);
        divergence.emplace_back(node, 2 * end + 1, -open / roots[node]);
      }
    }
    const auto [triangle, row, place] = dual.site(node);
    const auto sign = [](int index) { return index % 2 == 0 ? 1.0 : -1.0; };
    const double third = 2 * pi * ((row + place) % 3) / 3;
    level.blind.row(node) << 1, sign(row), sign(place), sign(row + place), std::cos(third),
        std::sin(third);
    level.blind.row(node) *= roots[node];
    level.nodes.push_back(node);
    level.positions.push_back(
        {triangle, (row + 0.5) * 2 / dual.rings(), (place + 0.5) / (row + 5)});
  }
  const Eigen::Index nodes = dual.nodes();
  level.a = matrix_of(nodes, 2 * nodes, divergence) * matrix_of(2 * nodes, nodes, gradient);
  return level;
}

// None crosses from a triangle to the next, where the patterns change, until each is one.
std::map<std::array<int, 3>, std::vector<int>> aggregates_of(const Level& level, int rows,
                                                             double side) {
  const double bands = std::max(1.0, std::round(rows / side));
  std::map<std::array<int, 3>, std::vector<int>> aggregates;
  for (int index = 0; index < std::ssize(level.positions); ++index) {
    const Position& at = level.positions[index];
    const double band = std::floor(at.from_pole * bands);
    const double sectors = std::max(1.0, std::round((5 + (band + 0.5) * rows / bands) / side));
    aggregates[{at.triangle, static_cast<int>(band), static_cast<int>(at.eastward * sectors)}]
        .push_back(index);
  }
  return aggregates;
}

// An orthonormal basis of the patterns on each aggregate. `coarse` gets all but its matrix.
Matrix tentative_prolongation(const Level& level, int rows, double side, Level& coarse) {
  const auto aggregates = aggregates_of(level, rows, side);
  coarse.blind.resize(patterns * std::ssize(aggregates), patterns);
  Entries entries;
  int count = 0;
  for (const auto& [key, members] : aggregates) {
    Position middle{key[0], 0, 0};
    Eigen::MatrixXd rest(members.size(), patterns);
    for (int index = 0; index < rest.rows(); ++index) {
      rest.row(index) = level.blind.row(members[index]);
      middle.from_pole +=
          level.positions[members[index]].from_pole / static_cast<double>(rest.rows());
      middle.eastward +=
          level.positions[members[index]].eastward / static_cast<double>(rest.rows());
    }
    const double least = 1e-6 * rest.col(0).norm();
    auto seat = members.begin() + std::max<std::ptrdiff_t>(std::ssize(members) - patterns, 0) / 2;
    for (int pattern = 0; pattern < patterns && seat != members.end(); ++pattern) {
      if (rest.col(pattern).norm() < least) continue;
      const VectorXd unit = rest.col(pattern).normalized();
      coarse.blind.row(count) = unit.transpose() * rest;
      rest -= unit * coarse.blind.row(count);
      for (int index = 0; index < rest.rows(); ++index)
        entries.emplace_back(members[index], count, unit[index]);
      coarse.positions.push_back(middle);
      coarse.nodes.push_back(level.nodes[*seat++]);
      ++count;
    }
  }
  coarse.blind.conservativeResize(count, patterns);
  return matrix_of(level.a.rows(), count, entries);
}

// Of the matrix over its diagonal, by powers; with a margin, since they approach it from below.
double largest_eigenvalue(const Matrix& a, const VectorXd& diagonal) {
  VectorXd vector(a.rows());
  for (int row = 0; row < a.rows(); ++row) vector[row] = std::sin(0.7 * row * row);
  double largest = 0;
  for (int power = 0; power < 12; ++power) {
    vector = (a * vector.normalized()).cwiseQuotient(diagonal).eval();
    largest = vector.norm();
  }
  return 1.1 * largest;
}

// From a level to the next.
struct Descent {
  Descent(const Level& level, int rows, double side) {
    constexpr double damping = 1.5;
    const VectorXd diagonal = level.a.diagonal();
    divisors = diagonal * largest_eigenvalue(level.a, diagonal);
    prolongation = tentative_prolongation(level, rows, side, coarse);
    const Matrix jacobi = (damping * divisors.cwiseInverse()).asDiagonal() * level.a;
    prolongation -= Matrix(jacobi * prolongation);
    restriction = prolongation.transpose();
    coarse.a = restriction * Matrix(level.a * prolongation);
  }

  VectorXd divisors;
  Matrix prolongation, restriction;
  Level coarse;
};

// Of the Jacobi steps, which together make Chebyshev's polynomial.
double smoothing_weight(int step) {
  constexpr double lowest = 0.1;  // of the eigenvalues that it damps
  return 2 / (1 + lowest + (1 - lowest) * std::cos(pi * (step + 0.5) / smoothing_steps));
}

std::vector<int> counting_to(Eigen::Index count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// The rows of a level, by rising node.
struct Seating {
  std::vector<int> order;
  int places = none;
  std::shared_ptr<const std::vector<int>> first_rows{};
};

class Builder {
 public:
  Builder(Hierarchy& built, int rows, int nodes) : built_(built), rows_(rows), nodes_(nodes) {}

  int add_numbers(const VectorXd& numbers) {
    built_.numbers.insert(built_.numbers.end(), numbers.begin(), numbers.end());
    return static_cast<int>(std::ssize(built_.numbers) - numbers.size());
  }

  void add_levels(const Level& level, const Seating& seats, int depth) {
    constexpr double overcorrection = 1.3;  // the coarse functions are stiffer than the true ones
    const Descent down(level, rows_, side_at(depth));
    const Seating below = seating_of(down.coarse.nodes);
    Hierarchy::Program with_a =
        seated({Operation::shifted, 0, {0}, {1}, {}, {2}, 1}, level.a, seats, level.nodes);
    built_.programs[{Stage::defect, depth}] = with_a;
    Operation& smoothing = with_a.operations.front();
    smoothing.z = smoothing.x;
    smoothing.divisor = add_numbers(VectorXd(down.divisors(seats.order)));
    for (int step = 0; step < smoothing_steps; ++step) {
      smoothing.weight = smoothing_weight(step);
      built_.programs[{Stage::smoothing, depth, step}] = with_a;
    }
    built_.programs[{Stage::first_smoothing, depth}] = {{{Operation::shifted,
                                                          smoothing.rows,
                                                          {},
                                                          {0},
                                                          {},
                                                          {1},
                                                          smoothing_weight(0),
                                                          none,
                                                          smoothing.places,
                                                          smoothing.divisor}},
                                                        seats.first_rows};
    built_.programs[{Stage::restriction, depth}] =
        seated({Operation::sparse, 0, {0}, {}, {}, {1}, -1}, down.restriction, below, level.nodes);
    built_.programs[{Stage::prolongation, depth}] =
        seated({Operation::sparse, 0, {0}, {}, {1}, {1}, depth == 0 ? -overcorrection : -1},
               down.prolongation, seats, down.coarse.nodes);
    depth + 1 < divided_levels ? add_levels(down.coarse, below, depth + 1)
                               : add_rest(down.coarse, below);
  }

 private:
  static double side_at(int depth) { return first_side * std::pow(coarsening, depth); }

  Seating seating_of(const std::vector<int>& nodes) {
    Seating seats{counting_to(std::ssize(nodes)), static_cast<int>(built_.columns.size())};
    std::ranges::sort(seats.order, {}, [&](int row) { return nodes[row]; });
    std::vector<int> first_rows(nodes_ + 1);
    for (const int row : seats.order) {
      built_.columns.push_back(nodes[row]);
      built_.entries.push_back(0);
      first_rows[nodes[row] + 1] = 1;
    }
    std::partial_sum(first_rows.begin(), first_rows.end(), first_rows.begin());
    seats.first_rows = std::make_shared<std::vector<int>>(std::move(first_rows));
    return seats;
  }

  // Its rows come in this order, and x has its columns at these places.
  int add_matrix(const Matrix& matrix, const std::vector<int>& order,
                 const std::vector<int>& places) {
    const auto first = static_cast<int>(built_.starts.size());
    for (const int row : order) {
      built_.starts.push_back(std::ssize(built_.entries));
      for (Matrix::InnerIterator entry(matrix, row); entry; ++entry) {
        built_.columns.push_back(places[entry.col()]);
        built_.entries.push_back(entry.value());
      }
    }
    built_.starts.push_back(std::ssize(built_.entries));
    return first;
  }
  int add_matrix(const Matrix& matrix) {
    return add_matrix(matrix, counting_to(matrix.rows()), counting_to(matrix.cols()));
  }

  Hierarchy::Program seated(Operation operation, const Matrix& matrix, const Seating& seats,
                            const std::vector<int>& places) {
    operation.rows = static_cast<int>(matrix.rows());
    operation.matrix = add_matrix(matrix, seats.order, places);
    operation.places = seats.places;
    int reach = 0;
    for (int row = 0; row < operation.rows; ++row) {
      const int node = seats.places == none ? row : built_.columns[seats.places + row];
      for (std::int64_t at = built_.starts[operation.matrix + row];
           at < built_.starts[operation.matrix + row + 1]; ++at)
        reach = std::max(reach, std::abs(built_.columns[at] - node));
    }
    return {{operation}, seats.first_rows, reach};
  }

  // Its ports are b, the work, and x. In the work, the rows of a vector are neighbours.
  void add_rest(const Level& level, const Seating& seats) {
    const auto rows = static_cast<int>(level.a.rows());
    Matrix identity(rows, rows);
    identity.setIdentity();
    const Slot b = add_vector(rows);
    rest_.push_back({Operation::sparse,
                     rows,
                     {0},
                     {},
                     {},
                     b,
                     -1,
                     add_matrix(identity, counting_to(rows), level.nodes)});
    const Slot x = add_cycle(level, b, divided_levels);
    rest_.push_back(
        seated({Operation::sparse, 0, x, {}, {}, {2}, -1}, identity, seats, counting_to(rows))
            .operations.front());
    built_.programs[{Stage::coarse}] = {std::move(rest_)};
  }

  Slot add_vector(Eigen::Index rows) {
    return {1, std::exchange(work_, work_ + static_cast<int>(rows))};
  }

  // y = z + matrix x / (divisor + shift)
  void add_product(const Matrix& matrix, Slot x, Slot z, Slot y, int divisor = none) {
    rest_.push_back({Operation::sparse,
                     static_cast<int>(matrix.rows()),
                     x,
                     {},
                     z,
                     y,
                     -1,
                     add_matrix(matrix),
                     none,
                     divisor});
  }

  // In the basis of eigenvectors, which serves every shift. The constant's eigenvalue is 0.
  Slot add_direct_solve(const Matrix& a, Slot b) {
    const Eigen::MatrixXd dense = a.toDense();
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(
        Eigen::MatrixXd((dense + dense.transpose()) / 2));
    VectorXd eigenvalues = solver.eigenvalues();
    for (double& value : eigenvalues)
      value = value > 1e-8 * solver.eigenvalues().maxCoeff() ? value : 0;
    const Matrix basis = solver.eigenvectors().sparseView();
    const Slot amplitudes = add_vector(a.rows());
    const Slot x = add_vector(a.rows());
    add_product(basis.transpose(), b, {}, amplitudes, add_numbers(eigenvalues));
    add_product(basis, amplitudes, {}, x);
    return x;
  }

  // Gives the vector that has the solution.
  Slot add_cycle(const Level& level, Slot b, int depth) {
    const auto rows = static_cast<int>(level.a.rows());
    if (rows <= most_direct_rows) return add_direct_solve(level.a, b);
    const Descent down(level, rows_, side_at(depth));
    const int a = add_matrix(level.a);
    const int divisor = add_numbers(down.divisors);
    Slot x;
    std::array<Slot, 2> spare{add_vector(rows), add_vector(rows)};
    const auto smooth = [&] {
      for (int step = 0; step < smoothing_steps; ++step) {
        rest_.push_back({Operation::shifted, rows, x, b, x, spare[0], smoothing_weight(step),
                         x.port < 0 ? none : a, none, divisor});
        x = spare[0];
        std::swap(spare[0], spare[1]);
      }
    };
    smooth();
    rest_.push_back({Operation::shifted, rows, x, b, {}, spare[0], 1, a});
    const Slot coarse_b = add_vector(down.coarse.a.rows());
    add_product(down.restriction, spare[0], {}, coarse_b);
    add_product(down.prolongation, add_cycle(down.coarse, coarse_b, depth + 1), x, x);
    smooth();
    return x;
  }

  Hierarchy& built_;
  int rows_;  // from a pole to the equator
  int nodes_;
  int work_ = 0;
  std::vector<Operation> rest_;
};

}  // namespace

// An aggregate is up to 7 rings high, and one of those up to 22. Smoothing adds the operator's
// reach.
int rings_of(Stage stage, int depth) {
  const bool changes_level = stage == Stage::restriction || stage == Stage::prolongation;
  return depth == 0 ? (changes_level ? 7 : 2) : (changes_level ? 32 : 15);
}

Hierarchy::Hierarchy(const Call& call, int modes) {
  const double radius = call.arguments[mesh::radius_argument];
  for (int mode = 0; mode < modes; ++mode)
    numbers.push_back(
        std::pow(2 * radius / mesh::dz_of(call) *
                     std::sin(pi * mode / (2 * std::max(mesh::levels_of(call) - 1, 1))),
                 2));
  const auto dual = mesh::MedianDual::of(mesh::grid_of(call));
  const int nodes = dual->nodes();
  VectorXd areas(nodes);
  VectorXd roots(nodes);
  for (int node = 0; node < nodes; ++node) {
    areas[node] = dual->area(node);
    roots[node] = std::sqrt(areas[node] * dual->shapes()[node].cosine);
  }
  const Level finest = finest_level(*dual, roots);
  Builder builder(*this, dual->rings() / 2, nodes);
  builder.add_levels(finest, {finest.nodes}, 0);
  programs[{Stage::load}] = {
      {{Operation::load,
        nodes,
        {2},
        {0},
        {1},
        {3},
        1,
        none,
        none,
        none,
        builder.add_numbers(VectorXd(areas.cwiseQuotient(roots) * radius))}}};
  programs[{Stage::store}] = {{{Operation::store,
                                nodes,
                                {},
                                {1},
                                {0},
                                {2},
                                0,
                                none,
                                none,
                                builder.add_numbers(VectorXd(finest.a.diagonal())),
                                builder.add_numbers(VectorXd(roots.cwiseInverse() * radius))}}};
}

}  // namespace taskrun::gcr
