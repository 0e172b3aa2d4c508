#include "scheduler/ranks/messages.hpp"

#include <array>

#include "scheduler/ranks/holdings.hpp"

namespace taskrun {
namespace {

class Lister {
 public:
  Lister(const Problem& problem, const Placement& placement, int buffer)
      : problem_(problem),
        buffer_(buffer),
        dimension_(problem.buffers[buffer].split_dimension()),
        width_(placement.tiling(dimension_).block_width),
        block_bytes_(placement.block_bytes(problem, buffer)) {}

  // A halo reaches as far one way as the other, so those that need ours own some of what we need.
  void add_halo(Round& round) const {
    std::vector<int> neighbours;
    for (const BlockRange range : seen_by(problem_.rank))
      for_each_owner(problem_, dimension_, width_, range, [&](int rank, BlockRange blocks) {
        if (rank == problem_.rank) return;
        add(round, rank, false, blocks);
        if (std::ranges::count(neighbours, rank) == 0) neighbours.push_back(rank);
      });
    for (const int rank : neighbours)
      for (const BlockRange range : seen_by(rank))
        add(round, rank, true, range.within(own(problem_.rank)));
  }

  // Bruck's way: a rank that has the blocks of `known` ranks, from its own on, doubles that.
  void add_doubling(Round& round, int known) const {
    const int ranks = problem_.ranks();
    const int count = std::min(known, ranks - known);
    const int later = (problem_.rank + known) % ranks;
    const auto add_ranks = [&](int peer, bool is_sent, int first) {
      add(round, peer, is_sent, {own(first).first, own(std::min(first + count, ranks) - 1).end});
      if (first + count > ranks) add(round, peer, is_sent, {0, own(first + count - ranks - 1).end});
    };
    add_ranks(later, false, later);
    add_ranks((problem_.rank + ranks - known) % ranks, true, problem_.rank);
  }

 private:
  [[nodiscard]] BlockRange own(int rank) const {
    return own_blocks(problem_, dimension_, width_, rank);
  }
  [[nodiscard]] std::vector<BlockRange> seen_by(int rank) const {
    return blocks_in_reach(problem_, buffer_, width_, rank);
  }

  // MPI counts in 32 bits.
  void add(Round& round, int peer, bool is_sent, BlockRange blocks) const {
    constexpr std::int64_t most_bytes = 1 << 30;
    const std::int64_t end = blocks.end * block_bytes_;
    for (std::int64_t at = blocks.first * block_bytes_; at < end; at += most_bytes)
      round.push_back({peer, is_sent, buffer_, at, std::min(most_bytes, end - at)});
  }

  const Problem& problem_;
  int buffer_;
  int dimension_;
  std::int64_t width_;
  std::int64_t block_bytes_;
};

Round all_to_all(const Problem& problem, const Transposition& turn) {
  const std::int64_t element = problem.element_bytes(turn.fields);
  const Extent all = problem.extent(turn.fields);  // a row for each point
  const BlockRange own_fields = problem.own_points(turn.field_dimension);
  const BlockRange own_points = problem.own_points(turn.point_dimension);
  Round round;
  for (int step = 1; step < problem.ranks(); ++step) {
    const int peer = (problem.rank + step) % problem.ranks();
    const BlockRange fields = problem.points_of(peer, turn.field_dimension);
    const BlockRange points = problem.points_of(peer, turn.point_dimension);
    if (own_fields.size() > 0 && points.size() > 0)
      round.push_back({peer, turn.to_points, turn.fields,
                       (own_fields.first * all.rows + points.first) * element,
                       points.size() * element, own_fields.size(), all.rows * element});
    if (const std::int64_t row = own_points.size() * element; fields.size() > 0 && row > 0)
      round.push_back({peer, !turn.to_points, turn.box,
                       own_points.first * all.points * element + fields.first * row, row,
                       fields.size(), row});
  }
  return round;
}

}  // namespace

Transposition::Transposition(const Problem& problem, const Task& task)
    : fields(task.buffers[0]),
      points(task.buffers[1]),
      box(task.buffers[2]),
      to_points(task.codelet->ports[0].access == Access::read),
      field_dimension(problem.buffers[fields].split_dimension()),
      point_dimension(problem.buffers[points].split_dimension()) {}

std::vector<Round> rounds_of(const Problem& problem, const Placement& placement, const Task& task) {
  if (task.codelet->duty == Duty::transpose) return {all_to_all(problem, {problem, task})};
  std::vector<Round> rounds;
  const bool gathers = task.codelet->duty == Duty::gather;
  for (int known = 1; known < (gathers ? problem.ranks() : 2); known *= 2) {
    Round& round = rounds.emplace_back();
    for (const int buffer : task.buffers) {
      const Lister lister(problem, placement, buffer);
      gathers ? lister.add_doubling(round, known) : lister.add_halo(round);
    }
  }
  return rounds;
}

Estimate estimate_exchange(const Problem& problem, const Platform& platform,
                           const Placement& placement, const Task& task) {
  const Network& network = platform.network;
  const int node = problem.node_of_rank[problem.rank];
  // Only the outer ranks of a node have halos on another.
  const double sharers = task.codelet->duty == Duty::halo
                             ? 1
                             : static_cast<double>(std::ranges::count(problem.node_of_rank, node));
  Estimate total;
  for (const Round& round : rounds_of(problem, placement, task)) {
    std::array<double, 2> seconds{};  // of what is received, and of what is sent
    double latency = 0;
    for (const Message& message : round) {
      const bool is_near = problem.node_of_rank[message.peer] == node;
      const auto bytes = static_cast<double>(message.bytes * message.rows);
      latency = std::max(latency, is_near ? 0 : network.latency);
      seconds[message.is_sent ? 1 : 0] +=
          network.message_seconds +
          bytes / (is_near ? network.rate_in_a_node : network.rate / sharers);
      total.bytes += message.is_sent ? bytes : 0;
      total.joules += message.is_sent && !is_near ? bytes * network.joules_per_byte : 0;
    }
    total.seconds += latency + std::max(seconds[0], seconds[1]);
  }
  if (task.codelet->duty == Duty::transpose) {
    const Transposition turn(problem, task);
    total.seconds += 2 * problem.bytes(turn.points) * problem.own_share(turn.point_dimension) /
                     platform.devices.front().bandwidth;
  }
  return total;
}

}  // namespace taskrun
