// Turns stages into the errands that StarPU gets, following where each part is valid. A run submits
// them and the simulator times them, so both see the same work.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "scheduler/plan.hpp"
#include "scheduler/rotations.hpp"

namespace taskrun {

// One StarPU task.
struct Errand {
  enum class Kind {
    run,   // a segment
    move,  // parts over the device's link
    hold,  // parts in the device's memory, where they are already
  };
  static constexpr int no_token = -1;

  Kind kind;
  int device = 0;
  std::vector<Claim> claims{};
  // Holders of one token go one at a time, in the order of submission.
  std::array<int, 2> tokens{no_token, no_token};
  Direction direction = inward;
  double bytes = 0;
  int stage = -1;
  int segment = -1;
};

class Itinerary {
 public:
  using Sink = std::function<void(const Errand&)>;

  // All four must outlive it. Unless `knows_devices`, StarPU picks them and all moves are its own.
  Itinerary(const Problem& problem, const Platform& platform, const Plan& plan,
            const Rotations& rotations, bool knows_devices);

  // They are numbered: the lanes, both directions of each link, each device's slots, and the
  // network.
  [[nodiscard]] int tokens() const { return network_token() + 1; }
  // Parts are numbered through all storages.
  [[nodiscard]] size_t parts() const { return parts_.size(); }
  [[nodiscard]] size_t number(const Claim& claim) const {
    return first_part_[claim.storage] + claim.part;
  }

  void visit_stage(int index, const Naming& naming, const Sink& sink);
  void take_on_host(int buffer, Access access, const Naming& naming, const Sink& sink);
  // The same where a host's array is, which for any other buffer is host memory.
  void take_home(int buffer, Access access, const Naming& naming, const Sink& sink);
  // Its handles are new, so it is valid at home alone.
  void forget(int storage);
  // A bit for each memory: those that hold all of it, and those that hold any.
  [[nodiscard]] std::pair<std::uint32_t, std::uint32_t> holders(int storage) const;
  // What comes before and after the steps of a run.
  void settle_inputs(const Naming& naming, const Sink& sink);
  void collect_outputs(const Naming& naming, const Sink& sink);

 private:
  struct Whereabouts {
    std::uint32_t valid;  // a bit for each memory
    std::int64_t writer = 0;
  };

  [[nodiscard]] int link_token(int link, Direction direction) const {
    return static_cast<int>(platform_.devices.size()) + 2 * link + direction;
  }
  [[nodiscard]] int slot_token(int device, int slot) const {
    return link_token(static_cast<int>(platform_.links.size()), inward) + device * streaming_slots +
           slot;
  }
  [[nodiscard]] int network_token() const {
    return slot_token(static_cast<int>(platform_.devices.size()), 0);
  }
  [[nodiscard]] std::vector<Claim> claims_of(const std::vector<PartAccess>& accesses,
                                             const Naming& naming) const;
  void visit_segment(int stage, int index, const Naming& naming, const Sink& sink);
  void take_in(int memory, int buffer, Access access, const Naming& naming, const Sink& sink);
  void hold(std::vector<Claim> claims, int token, const Sink& sink, int memory = host_memory);
  void bring(const std::vector<Claim>& claims, int memory, int token, const Sink& sink);
  void move(std::vector<Claim> claims, int device, Direction direction, int token,
            const Sink& sink);
  void note_writes(const std::vector<Claim>& claims, int memory);

  const Problem& problem_;
  const Platform& platform_;
  const Plan& plan_;
  const Rotations& rotations_;
  bool knows_devices_;
  std::vector<size_t> first_part_;
  std::vector<Whereabouts> parts_;
  std::int64_t writes_ = 0;
};

}  // namespace taskrun
