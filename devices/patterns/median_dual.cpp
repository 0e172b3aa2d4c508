#include "devices/patterns/median_dual.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <numbers>
#include <utility>

namespace taskrun::mesh {
namespace {

using std::numbers::pi;

constexpr int polar_nodes = 20;
constexpr int quadrants = 4;

bool follows(const Links& one, const Links& next) {
  return std::ranges::equal(one.across, next.across, [](int a, int b) { return a + 1 == b; }) &&
         std::ranges::equal(one.kept, next.kept, [](int a, int b) { return a + own_faces == b; });
}

}  // namespace

std::string fault_of(Grid grid) {
  if (grid.kind() == Grid::Kind::octahedral) return {};
  return "the grid is " + grid.name() + ", but a mesh needs an octahedral one, such as O96";
}

int longest_ring(Grid grid) { return polar_nodes + quadrants * (grid.rows() - 1); }

int nodes_within(Grid grid, int rings) {
  return rings == 0 ? 0 : (rings + 1) * longest_ring(grid) + most_lanes;
}

std::shared_ptr<const MedianDual> MedianDual::of(Grid grid) {
  static std::mutex mutex;
  static std::map<int, std::weak_ptr<const MedianDual>> known;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<const MedianDual> mesh = known[grid.rows()].lock();
  if (!mesh) known[grid.rows()] = mesh = std::make_shared<MedianDual>(grid);
  return mesh;
}

MedianDual::MedianDual(Grid grid) {
  const std::vector<int> lengths = grid.lengths();
  for (int ring = 0; ring < 2 * grid.rows(); ++ring) {
    const int row = std::min(ring, 2 * grid.rows() - 1 - ring);
    const Latitude& latitude = grid.latitudes()[row];
    starts_.push_back(starts_.back() + lengths[row]);
    latitudes_.push_back(static_cast<double>(std::atan2(latitude.sine, latitude.cosine)) *
                         (row == ring ? 1 : -1));
  }
  links_.reserve(nodes());
  for (int ring = 0; ring < rings(); ++ring) link_ring(ring);
  links_.back().run = 1;
  for (int node = nodes() - 2; node >= 0; --node)
    links_[node].run = 1 + (follows(links_[node], links_[node + 1]) ? links_[node + 1].run : 0);
  measure();
}

BlockRange MedianDual::nodes_of(BlockRange some) const {
  const auto start = [this](std::int64_t ring) {
    return starts_[std::clamp<std::int64_t>(ring, 0, rings())];
  };
  return {start(some.first), start(std::max(some.first, some.end))};
}

int MedianDual::ring_of(std::int64_t node) const {
  return static_cast<int>(std::upper_bound(starts_.begin(), starts_.end(), node) -
                          starts_.begin()) -
         1;
}

BlockRange MedianDual::widened(BlockRange nodes, int rings) const {
  const BlockRange own = rings_of(nodes);
  return nodes_of({own.first - rings, own.end + rings});
}

Point MedianDual::point(int node) const {
  const int ring = ring_of(node);
  return {2 * pi * (node - starts_[ring]) / length_of(ring), latitudes_[ring]};
}

Site MedianDual::site(int node) const {
  const int ring = ring_of(node);
  const int row = std::min(ring, rings() - 1 - ring);
  const int side = length_of(ring) / quadrants;
  const int index = node - starts_[ring];
  return {(row == ring ? 0 : quadrants) + index / side, row, index % side};
}

// A node keeps the edge to the same place in the row before, and to the next place in the row
// after.
void MedianDual::link_ring(int ring) {
  const bool is_northern = 2 * ring < rings();
  const int before = is_northern ? ring - 1 : ring + 1;
  const int after = is_northern ? ring + 1 : ring - 1;
  const bool is_polar = before < 0 || before == rings();
  const bool is_equatorial = length_of(after) == length_of(ring);
  const int side = length_of(ring) / quadrants;
  for (int index = 0; index < length_of(ring); ++index) {
    const int node = starts_[ring] + index;
    const int place = index % side;
    const auto at = [&](int other, int shift) {
      const int length = length_of(other);
      return starts_[other] +
             (index / side * (length / quadrants) + place + shift + length) % length;
    };
    Links links{};
    std::fill_n(links.across, faces, node);
    const auto connect = [&](Face face, int neighbour, Face kept_as) {
      links.across[face] = neighbour;
      links.kept[face - own_faces] = neighbour * own_faces + kept_as;
    };
    // A face that it lacks reads one that is closed.
    const int southern = is_northern ? at(after, 0) : node;
    std::fill_n(links.kept, up,
                is_polar ? node * own_faces + poleward : southern * own_faces + equatorward);

    links.across[east] = at(ring, 1);
    connect(west, at(ring, -1), east);
    links.across[poleward] = is_polar ? at(ring, polar_nodes / 2) : at(before, 0);
    if (!is_polar && place > 0) connect(far_poleward, at(before, -1), equatorward);
    if (!is_equatorial) {
      links.across[equatorward] = at(after, 1);
      connect(far_equatorward, at(after, 0), poleward);
      if (place == 0) connect(far_poleward, at(after, -1), poleward);
    } else if (is_northern) {
      links.across[equatorward] = at(after, 0);
    } else {
      connect(far_equatorward, at(after, 0), equatorward);
    }
    links_.push_back(links);
  }
}

int MedianDual::face_towards(int node, int neighbour) const {
  const std::int32_t* const across = links_[node].across;
  return static_cast<int>(std::find(across, across + faces - 1, neighbour) - across);
}

// Between two rings, each triangle takes the shorter diagonal.
template <class Visit>
void MedianDual::for_each_side(const Visit& visit) const {
  const auto visit_cell = [&](std::initializer_list<Corner> corners) {
    Point centre{};
    for (const Corner& corner : corners) {
      centre.longitude += corner.point.longitude / static_cast<double>(corners.size());
      centre.latitude += corner.point.latitude / static_cast<double>(corners.size());
    }
    const Corner* from = std::prev(corners.end());
    for (const Corner& to : corners) visit(*std::exchange(from, &to), to, centre);
  };
  for (int ring = 0; ring + 1 < rings(); ++ring) {
    const auto corner = [&](int own, int index) {
      return Corner{starts_[own] + (index == length_of(own) ? 0 : index),
                    {2 * pi * index / length_of(own), latitudes_[own]}};
    };
    const std::int64_t upper = length_of(ring);
    const std::int64_t lower = length_of(ring + 1);
    for (int a = 0, b = 0; a < upper || b < lower;) {
      const Corner above = corner(ring, a);
      const Corner below = corner(ring + 1, b);
      if (upper == lower)
        visit_cell({above, below, corner(ring + 1, ++b), corner(ring, ++a)});
      else if (a == upper || (b < lower && std::abs(a * lower - (b + 1) * upper) <=
                                               std::abs((a + 1) * lower - b * upper)))
        visit_cell({above, below, corner(ring + 1, ++b)});
      else
        visit_cell({above, below, corner(ring, ++a)});
    }
  }
}

void MedianDual::measure() {
  shapes_.resize(nodes());
  std::vector<double> areas(nodes());
  const auto add_normal = [this](int from, int to, double eastward, double northward) {
    for (const double sign : {0.5, -0.5}) {
      shapes_[from].eastward[face_towards(from, to)] += sign * eastward;
      shapes_[from].northward[face_towards(from, to)] += sign * northward;
      std::swap(from, to);
    }
  };
  for_each_side([&](const Corner& from, const Corner& to, Point centre) {
    const Point p = from.point;
    const Point q = to.point;
    const double dx = centre.longitude - (p.longitude + q.longitude) / 2;
    const double dy = centre.latitude - (p.latitude + q.latitude) / 2;
    add_normal(from.node, to.node, dy, -dx);
    const double area =
        std::abs((q.longitude - p.longitude) * dy - (q.latitude - p.latitude) * dx) / 4;
    areas[from.node] += area;
    areas[to.node] += area;
  });
  for (Shape<double>& shape : shapes_) shape.open_northward = shape.northward[poleward];

  // The outermost cells reach up to the pole.
  const double gap = pi / 2 - latitudes_.front();
  const double width = 2 * pi / polar_nodes;
  for (const int first : {0, nodes() - polar_nodes}) {
    for (int node = first; node < first + polar_nodes; ++node) {
      areas[node] += gap * width;
      add_normal(node, links_[node].across[east], gap, 0);
      shapes_[node].northward[poleward] = (first == 0 ? width : -width) / 2;
    }
  }
  for (int ring = 0; ring < rings(); ++ring) {
    const double cosine = std::cos(latitudes_[ring]);
    for (int node = starts_[ring]; node < starts_[ring + 1]; ++node) {
      Shape<double>& shape = shapes_[node];
      shape.per_area = 1 / areas[node];
      shape.weight = areas[node] * nodes() / (2 * pi * pi);
      shape.cosine = cosine;
      shape.per_cosine = 1 / cosine;
    }
  }
}

template <class Real>
std::vector<Shape<Real>> MedianDual::rounded_shapes() const {
  const auto rounded = [](double value) { return static_cast<Real>(value); };
  std::vector<Shape<Real>> all;
  all.reserve(shapes_.size());
  for (const Shape<double>& shape : shapes_) {
    all.push_back({rounded(shape.per_area),
                   rounded(shape.weight),
                   rounded(shape.cosine),
                   rounded(shape.per_cosine),
                   {},
                   {},
                   rounded(shape.open_northward)});
    std::ranges::transform(shape.eastward, all.back().eastward, rounded);
    std::ranges::transform(shape.northward, all.back().northward, rounded);
  }
  return all;
}

template std::vector<Shape<float>> MedianDual::rounded_shapes() const;
template std::vector<Shape<double>> MedianDual::rounded_shapes() const;

std::vector<Links> MedianDual::links_in_patches() const {
  std::vector<Links> ordered;
  ordered.reserve(links_.size());
  for (int first = 0; first < rings(); first += rings_in_a_band) {
    const int end = std::min(first + rings_in_a_band, rings());
    std::vector<std::pair<double, int>> by_longitude;
    for (int ring = first; ring < end; ++ring) {
      const auto merged = std::ssize(by_longitude);
      for (int index = 0; index < length_of(ring); ++index)
        by_longitude.emplace_back(1.0 * index / length_of(ring), starts_[ring] + index);
      std::inplace_merge(by_longitude.begin(), by_longitude.begin() + merged, by_longitude.end());
    }
    for (const auto& entry : by_longitude) ordered.push_back(links_[entry.second]);
  }
  return ordered;
}

// What leaves through a face is the function at its right end less that at its left.
std::vector<std::array<double, up>> MedianDual::flow_of(
    const std::function<double(Point)>& stream_function) const {
  std::vector<std::array<double, up>> flow(nodes());
  const auto add_left = [&](int from, int to, double value) {
    if (const int face = face_towards(from, to); face < up)
      flow[from][face] -= value;
    else
      flow[to][face_towards(to, from)] += value;
  };
  Point last{NAN, NAN};
  double value = 0;
  for_each_side([&](const Corner& from, const Corner& to, Point centre) {
    if (centre.longitude != last.longitude || centre.latitude != last.latitude)
      value = stream_function(last = centre);
    add_left(from.node, to.node, value);
  });
  for (int node = 0; node < polar_nodes; ++node) {
    add_left(node, links_[node].across[east], stream_function({0, pi / 2}));
    const int southern = nodes() - 1 - node;
    add_left(southern, links_[southern].across[west], stream_function({0, -pi / 2}));
  }
  return flow;
}

}  // namespace taskrun::mesh
