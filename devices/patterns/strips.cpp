#include "devices/patterns/strips.hpp"

#include <algorithm>
#include <cmath>

namespace taskrun::mesh {
namespace {

class Seating {
 public:
  Seating(const MedianDual& dual, const StripShape& shape)
      : dual_(dual), shape_(shape), positions_(dual.nodes(), unseated) {}

  // Seats one of so many parts of each ring, and its rim. Fails if a row overflows.
  bool fill(int first_ring, int part, int parts, Seat* seats) {
    std::fill_n(seats, shape_.rows() * shape_.seats, Seat{Seat::empty, {}});
    gather(first_ring, part, parts);
    std::ranges::sort(guests_, {}, &Guest::node);
    const bool fits = take_seats(first_ring, seats);
    for (const Guest& guest : guests_) positions_[guest.node] = unseated;
    return fits;
  }

 private:
  static constexpr int unseated = -1;

  struct Guest {
    int node, rim;
    Seat* seat = nullptr;
  };

  void gather(int first_ring, int part, int parts) {
    guests_.clear();
    const auto invite = [this](int node, int rim) {
      if (positions_[node] == unseated) guests_.push_back({node, rim});
      positions_[node] = 0;
    };
    for (int ring = first_ring; ring < first_ring + shape_.rings; ++ring) {
      const BlockRange nodes = dual_.nodes_of({ring, ring + 1});
      for (auto index = divide_up(nodes.size() * part, parts);
           index * parts < nodes.size() * (part + 1); ++index)
        invite(static_cast<int>(nodes.first + index), 0);
    }
    for (size_t index = guests_.size(); index-- > 0;)
      for (const int other : dual_.links()[guests_[index].node].across) invite(other, 1);
  }

  bool take_seats(int first_ring, Seat* seats) {
    auto guest = guests_.begin();
    for (int row = 0; row < shape_.rows(); ++row) {
      const std::int64_t end = dual_.nodes_of({0, first_ring + row}).end;
      for (int place = 0; guest != guests_.end() && guest->node < end; ++guest, ++place) {
        if (place == shape_.seats) return false;
        positions_[guest->node] = row % rows_in_a_window * shape_.seats + place;
        guest->seat = seats + std::int64_t{row} * shape_.seats + place;
      }
    }
    for (const Guest& seated : guests_) {
      seated.seat->node_and_rim = seated.node << Seat::rim_bits | seated.rim;
      for (int face = 0; face < faces; ++face)
        if (!is_vertical(face))
          seated.seat->beside[Seat::index_of(face)] =
              static_cast<std::uint16_t>(positions_[dual_.links()[seated.node].across[face]]);
    }
    return true;
  }

  const MedianDual& dual_;
  const StripShape& shape_;
  std::vector<int> positions_;  // by node
  std::vector<Guest> guests_;
};

}  // namespace

StripShape StripShape::of(const MedianDual& dual, Sizes sizes) {
  constexpr int least_seats = 8;  // a strip at a pole reaches across it
  StripShape best{};
  double pace = 0;  // the columns that a block finishes in a step
  for (int storeys = 1; storeys <= sizes.levels; ++storeys) {
    const auto height = static_cast<int>(divide_up(sizes.levels + 2 * (storeys - 1), storeys));
    const int seats = threads_in_a_strip / height;
    if (const double own = (seats - 2.0) / storeys; seats >= least_seats && own > pace) {
      pace = own;
      best = {seats, height, storeys, 0};
    }
  }
  // Long strips have less rim, but their rings differ in length, and they are few.
  constexpr double enough_blocks = 1600, least_rings = 4;
  best.rings = static_cast<int>(
      std::max(least_rings, std::min(1.3 * std::sqrt(dual.rings()),
                                     1.0 * sizes.nodes * sizes.copies / (pace * enough_blocks))));
  return best;
}

Strips::Strips(const MedianDual& dual, const StripShape& shape) {
  Seating seating(dual, shape);
  const std::int64_t size = std::int64_t{shape.rows()} * shape.seats;
  for (int first = 0; first < dual.rings(); first += shape.rings) {
    const int widest = std::clamp(dual.rings() / 2, first, first + shape.rings - 1);
    auto parts =
        static_cast<int>(divide_up(dual.nodes_of({widest, widest + 1}).size(), shape.seats - 2));
    const auto before = std::ssize(first_rings);
    for (int part = 0; part < parts;) {
      seats.resize((before + parts) * size);
      if (seating.fill(first, part, parts, &seats[(before + part) * size])) {
        ++part;
      } else {
        part = 0;
        parts += 1 + parts / 64;
      }
    }
    first_rings.resize(before + parts, first);
  }
}

}  // namespace taskrun::mesh
