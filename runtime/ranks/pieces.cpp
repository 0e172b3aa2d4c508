#include "runtime/ranks/pieces.hpp"

#include <cstring>

#include "runtime/ranks/ranks.hpp"
#include "scheduler/ranks/holdings.hpp"

namespace taskrun {
namespace {

struct Request {
  int buffer = -1;  // none: that was all
  BlockRange wanted{};
};

Ranks::Parcel parcel_of(const HostView& view, BlockRange blocks, int peer, bool is_sent) {
  return {peer, is_sent, view.data + blocks.first * view.block_bytes(),
          blocks.size() * view.block_bytes()};
}

}  // namespace

void pass_to_first_rank(Execution& execution, int buffer, BlockRange wanted, const PieceUser& use) {
  constexpr std::int64_t piece_bytes = 8 << 20;
  const Problem& problem = execution.problem();
  const int dimension = problem.buffers[buffer].split_dimension();
  HostView view = execution.read(buffer);
  wanted = wanted.within({0, view.layout.blocks()});
  if (!problem.is_divided(dimension)) {
    view.blocks = wanted;
    return problem.rank == 0 ? use(view) : void();
  }
  const std::int64_t stride = divide_up(piece_bytes, view.block_bytes());
  std::vector<std::byte> room;
  for_each_owner(problem, dimension, view.layout.width, wanted, [&](int owner, BlockRange blocks) {
    for (std::int64_t first = blocks.first; first < blocks.end; first += stride) {
      HostView piece = view;
      piece.blocks = {first, std::min(first + stride, blocks.end)};
      if (owner != 0 && problem.rank == 0) {
        room.resize(piece.blocks.size() * view.block_bytes());
        piece.data = room.data() - first * view.block_bytes();
      }
      if (owner != 0 && (problem.rank == 0 || problem.rank == owner))
        execution.engine().ranks()->trade(
            {{parcel_of(piece, piece.blocks, owner - problem.rank, problem.rank != 0)}});
      if (problem.rank == 0) use(piece);
    }
  });
}

void Collector::for_each_piece(int buffer, const PieceUser& use, BlockRange wanted) const {
  Request request{buffer, wanted};
  if (execution().problem().ranks() > 1)
    execution().engine().ranks()->broadcast(&request, sizeof request);
  pass_to_first_rank(execution(), buffer, wanted, use);
}

void Collector::finish() const {
  for (Request request; execution().problem().ranks() > 1;) {
    execution().engine().ranks()->broadcast(&request, sizeof request);
    if (request.buffer < 0) return;
    pass_to_first_rank(execution(), request.buffer, request.wanted, {});
  }
}

// Ghosts come too, since a loop exchanges only what it changes.
std::int64_t migrate(Execution& from, Execution& to) {
  const Problem& before = from.problem();
  const Problem& after = to.problem();
  std::int64_t sent = 0;
  for (const int buffer : before.kept_at_pauses) {
    const int dimension = before.buffers[buffer].split_dimension();
    const HostView source = from.read(buffer);
    const HostView target = to.overwrite(buffer);
    std::vector<Ranks::Parcel> parcels;
    const auto fetch = [&](int owner, BlockRange blocks) {
      const Ranks::Parcel parcel = parcel_of(target, blocks, owner, false);
      if (owner != before.rank) return parcels.push_back(parcel);
      if (parcel.bytes > 0)
        std::memcpy(parcel.data, parcel_of(source, blocks, owner, true).data, parcel.bytes);
    };
    if (!before.is_divided(dimension)) {
      fetch(before.rank, source.blocks);
      continue;
    }
    const std::int64_t width = source.layout.width;
    for (const BlockRange needed : needed_blocks(after, buffer, width, after.rank))
      for_each_owner(before, dimension, width, needed, fetch);
    for (int rank = 0; rank < after.ranks(); ++rank)
      for (const BlockRange needed : needed_blocks(after, buffer, width, rank))
        if (rank != after.rank)
          sent += parcels.emplace_back(parcel_of(source, needed.within(source.blocks), rank, true))
                      .bytes;
    from.engine().ranks()->trade(parcels);
  }
  return sent;
}

}  // namespace taskrun
