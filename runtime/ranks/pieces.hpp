// Buffers whose blocks lie on several ranks: to rank 0 a piece at a time, or to their new owners.
#pragma once

#include "runtime/execution.hpp"

namespace taskrun {

// The view has some blocks, and is valid during the call.
using PieceUser = std::function<void(const HostView&)>;

// For all ranks. Rank 0 gets the wanted blocks in their order.
void pass_to_first_rank(Execution& execution, int buffer, BlockRange wanted, const PieceUser& use);

// Rank 0's way to the outputs, which the others serve.
class Collector {
 public:
  static constexpr BlockRange all_blocks{0, std::numeric_limits<std::int64_t>::max()};

  // A run may move on to another execution.
  explicit Collector(std::function<Execution&()> current) : current_(std::move(current)) {}

  [[nodiscard]] Execution& execution() const { return current_(); }
  void for_each_piece(int buffer, const PieceUser& use, BlockRange wanted = all_blocks) const;
  // For all ranks. The others return when rank 0 has come here too.
  void finish() const;

 private:
  std::function<Execution&()> current_;
};

// For all ranks, at a pause. Only the blocks near the cuts that have moved leave their rank. Gives
// the bytes that this one has sent.
std::int64_t migrate(Execution& from, Execution& to);

}  // namespace taskrun
