// Smoothed aggregation. A centred gradient on a triangular lattice is
// blind not only to constants, but to five patterns that alternate from node to node. No smoother
// damps those, and a coarser octahedral mesh cannot hold them, so each aggregate carries all six.
#include "codelets/gcr/hierarchy.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/SparseCore>
#include <map>
#include <numbers>

#include "devices/patterns/mesh_kernel.hpp"

namespace taskrun::gcr {
namespace {

using Matrix = Eigen::SparseMatrix<double, Eigen::RowMajor>;
using Entries = std::vector<Eigen::Triplet<double>>;
using Eigen::VectorXd;
using std::numbers::pi;

constexpr int patterns = 6;
constexpr double first_side = 5, coarsening = 3;  // of an aggregate, in rings
constexpr int most_direct_rows = 160;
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
    for (int pattern = 0; pattern < patterns; ++pattern) {
      if (rest.col(pattern).norm() < least) continue;
      const VectorXd unit = rest.col(pattern).normalized();
      coarse.blind.row(count) = unit.transpose() * rest;
      rest -= unit * coarse.blind.row(count);
      for (int index = 0; index < rest.rows(); ++index)
        entries.emplace_back(members[index], count, unit[index]);
      coarse.positions.push_back(middle);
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

class Builder {
 public:
  Builder(Hierarchy& built, int rows) : built_(built), rows_(rows) {}

  int add_numbers(const VectorXd& numbers) {
    built_.numbers.insert(built_.numbers.end(), numbers.begin(), numbers.end());
    return static_cast<int>(std::ssize(built_.numbers) - numbers.size());
  }

  int add_vector(Eigen::Index rows) { return std::exchange(work_, work_ + static_cast<int>(rows)); }

  // Gives the vector that has the solution.
  int add_cycle(const Level& level, int b, double side) {
    return level.a.rows() <= most_direct_rows ? add_direct_solve(level.a, b)
                                              : add_two_levels(level, b, side);
  }

 private:
  int add_matrix(const Matrix& matrix) {
    const auto first = static_cast<int>(built_.starts.size());
    for (int row = 0; row < matrix.rows(); ++row) {
      built_.starts.push_back(std::ssize(built_.entries));
      for (Matrix::InnerIterator entry(matrix, row); entry; ++entry) {
        built_.columns.push_back(static_cast<int>(entry.col()));
        built_.entries.push_back(entry.value());
      }
    }
    built_.starts.push_back(std::ssize(built_.entries));
    return first;
  }

  // y = z + matrix x / (divisor + shift)
  void add_product(const Matrix& matrix, int x, int z, int y, int divisor = none) {
    built_.operations.push_back({Operation::sparse, static_cast<int>(matrix.rows()),
                                 add_matrix(matrix), none, divisor, x, none, z, y, -1});
  }

  // In the basis of eigenvectors, which serves every shift. The constant's eigenvalue is 0.
  int add_direct_solve(const Matrix& a, int b) {
    const Eigen::MatrixXd dense = a.toDense();
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(
        Eigen::MatrixXd((dense + dense.transpose()) / 2));
    VectorXd eigenvalues = solver.eigenvalues();
    for (double& value : eigenvalues)
      value = value > 1e-8 * solver.eigenvalues().maxCoeff() ? value : 0;
    const Matrix basis = solver.eigenvectors().sparseView();
    const int amplitudes = add_vector(a.rows());
    const int x = add_vector(a.rows());
    add_product(basis.transpose(), b, none, amplitudes, add_numbers(eigenvalues));
    add_product(basis, amplitudes, none, x);
    return x;
  }

  int add_two_levels(const Level& level, int b, double side) {
    constexpr double damping = 1.5;
    constexpr double overcorrection = 1.3;  // the coarse functions are stiffer than the true ones
    const auto rows = static_cast<int>(level.a.rows());
    const VectorXd diagonal = level.a.diagonal();
    const VectorXd divisors = diagonal * largest_eigenvalue(level.a, diagonal);
    Level coarse;
    Matrix prolongation = tentative_prolongation(level, rows_, side, coarse);
    const Matrix jacobi = (damping * divisors.cwiseInverse()).asDiagonal() * level.a;
    prolongation -= Matrix(jacobi * prolongation);
    const Matrix restriction = prolongation.transpose();
    coarse.a = restriction * Matrix(level.a * prolongation);

    const int a = add_matrix(level.a);
    const int divisor = add_numbers(divisors);
    int x = none;
    std::array<int, 2> spare{add_vector(rows), add_vector(rows)};
    // Jacobi steps whose weights make Chebyshev's polynomial.
    const auto smooth = [&] {
      constexpr int degree = 3;
      constexpr double lowest = 0.1;  // of the eigenvalues that it damps
      for (int root = 0; root < degree; ++root) {
        const double at = (1 + lowest + (1 - lowest) * std::cos(pi * (root + 0.5) / degree)) / 2;
        built_.operations.push_back({Operation::shifted, rows, x == none ? none : a, none, divisor,
                                     x, b, x, spare[0], 1 / at});
        x = spare[0];
        std::swap(spare[0], spare[1]);
      }
    };
    smooth();
    built_.operations.push_back({Operation::shifted, rows, a, none, none, x, b, none, spare[0], 1});
    const int coarse_b = add_vector(coarse.a.rows());
    add_product(restriction, spare[0], none, coarse_b);
    add_product(prolongation, add_cycle(coarse, coarse_b, side * coarsening), x, x);
    if (side == first_side) built_.operations.back().weight *= overcorrection;
    smooth();
    return x;
  }

  Hierarchy& built_;
  int rows_;  // from a pole to the equator
  int work_ = 0;
};

}  // namespace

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
  Builder builder(*this, dual->rings() / 2);
  const int b = builder.add_vector(nodes);
  operations.push_back({Operation::load, nodes, none,
                        builder.add_numbers(areas.cwiseQuotient(roots) * radius), none, none, none,
                        none, b, 1});
  const int x = builder.add_cycle(finest, b, first_side);
  operations.push_back({Operation::store, nodes, none,
                        builder.add_numbers(roots.cwiseInverse() * radius),
                        builder.add_numbers(finest.a.diagonal()), none, b, x, none, 0});
}

}  // namespace taskrun::gcr
