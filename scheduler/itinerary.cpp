#include "scheduler/itinerary.hpp"

#include <algorithm>
#include <bit>

namespace taskrun {
namespace {

constexpr std::uint32_t bit(int memory) { return std::uint32_t{1} << memory; }

}  // namespace

Itinerary::Itinerary(const Problem& problem, const Platform& platform, const Plan& plan,
                     const Rotations& rotations, bool knows_devices)
    : problem_(problem),
      platform_(platform),
      plan_(plan),
      rotations_(rotations),
      knows_devices_(knows_devices) {
  for (const Storage& storage : plan.storage) {
    first_part_.push_back(parts_.size());
    parts_.insert(parts_.end(), storage.parts.size(), {bit(storage.home)});
  }
}

void Itinerary::visit_stage(int index, const Naming& naming, const Sink& sink) {
  const Stage& stage = plan_.stages[index];
  // All of these come first: a tile's exit from its slot would otherwise hold up its neighbour.
  for (const Segment& segment : stage.segments)
    hold(claims_of(segment.before, naming), Errand::no_token, sink);
  for (int segment = 0; segment < std::ssize(stage.segments); ++segment)
    visit_segment(index, segment, naming, sink);
}

void Itinerary::visit_segment(int stage, int index, const Naming& naming, const Sink& sink) {
  const Segment& segment = plan_.stages[stage].segments[index];
  const int memory = memory_of(platform_, segment.device);
  const int lane = plan_.stages[stage].exchanges(problem_)
                       ? network_token()
                       : plan_.placement.roster.lane(segment.device);
  const int slot = segment.slot >= 0 ? slot_token(segment.device, segment.slot) : Errand::no_token;
  // Copies wait for this token where the device has no room, or no wish, to take them early.
  const int gate = plan_.placement.manner == Manner::round_trips ? lane : slot;
  const Errand run{.kind = Errand::Kind::run,
                   .device = segment.device,
                   .claims = claims_of(segment.accesses, naming),
                   .tokens = {lane, slot},
                   .stage = stage,
                   .segment = index};
  // The sink may change the naming, once it knows how a loop has ended.
  std::vector<Claim> after = claims_of(segment.after, naming);
  bring(run.claims, memory, gate, sink);
  note_writes(run.claims, memory);
  sink(run);
  hold(std::move(after), gate, sink);
}

void Itinerary::take_on_host(int buffer, Access access, const Naming& naming, const Sink& sink) {
  take_in(host_memory, buffer, access, naming, sink);
}

void Itinerary::take_home(int buffer, Access access, const Naming& naming, const Sink& sink) {
  take_in(plan_.storage[buffer].home, buffer, access, naming, sink);
}

void Itinerary::forget(int storage) {
  std::fill_n(parts_.begin() + static_cast<std::ptrdiff_t>(first_part_[storage]),
              plan_.storage[storage].parts.size(), Whereabouts{bit(plan_.storage[storage].home)});
}

std::pair<std::uint32_t, std::uint32_t> Itinerary::holders(int storage) const {
  std::pair<std::uint32_t, std::uint32_t> memories{~0U, 0};
  for (const Whereabouts& part :
       std::span(parts_).subspan(first_part_[storage], plan_.storage[storage].parts.size()))
    memories = {memories.first & part.valid, memories.second | part.valid};
  return memories;
}

void Itinerary::take_in(int memory, int buffer, Access access, const Naming& naming,
                        const Sink& sink) {
  const int storage = rotations_.storage(naming, buffer);
  const std::vector<Part>& parts = plan_.storage[buffer].parts;
  std::vector<Claim> claims;
  for (int part = 0; part < std::ssize(parts); ++part)
    if (!parts[part].is_ghost && (parts[part].tile >= 0 || access != Access::read))
      claims.push_back({storage, part, access});
  hold(claims, Errand::no_token, sink, memory);
  if (access == Access::read) return;
  for (const Claim& claim : claims) parts_[number(claim)].writer = 0;  // new inputs travel together
}

void Itinerary::settle_inputs(const Naming& naming, const Sink& sink) {
  if (!plan_.placement.resident && !problem_.is_hosted) return;
  for (const Stage& stage : plan_.stages) {
    for (const Segment& segment : stage.segments) {
      const int memory = memory_of(platform_, segment.device);
      std::vector<PartAccess> inputs = segment.accesses;
      std::erase_if(inputs, [&](const PartAccess& access) {
        return !problem_.buffers[access.buffer].is_input ||
               !plan_.placement.keeps(problem_, access.buffer) ||
               plan_.storage[access.buffer].slabs[memory].slot_blocks > 0;
      });
      bring(claims_of(inputs, naming), memory, Errand::no_token, sink);
    }
  }
}

void Itinerary::collect_outputs(const Naming& naming, const Sink& sink) {
  for (int buffer = 0; buffer < std::ssize(problem_.buffers); ++buffer)
    if (problem_.buffers[buffer].is_output && !plan_.placement.keeps(problem_, buffer))
      take_home(buffer, Access::read, naming, sink);
}

std::vector<Claim> Itinerary::claims_of(const std::vector<PartAccess>& accesses,
                                        const Naming& naming) const {
  std::vector<Claim> claims;
  claims.reserve(accesses.size());
  for (const PartAccess& access : accesses)
    claims.push_back({rotations_.storage(naming, access.buffer), access.part, access.access});
  return claims;
}

void Itinerary::hold(std::vector<Claim> claims, int token, const Sink& sink, int memory) {
  if (claims.empty()) return;
  bring(claims, memory, Errand::no_token, sink);
  const auto reads = [](const Claim& claim) { return claim.access == Access::read; };
  if (knows_devices_ && std::all_of(claims.begin(), claims.end(), reads)) return;
  note_writes(claims, memory);
  sink({.kind = Errand::Kind::hold,
        .device = memory,
        .claims = std::move(claims),
        .tokens = {token, Errand::no_token}});
}

// Parts that one errand wrote travel together, the oldest first, and between devices by the host.
void Itinerary::bring(const std::vector<Claim>& claims, int memory, int token, const Sink& sink) {
  if (!knows_devices_) return;
  std::vector<Claim> missing;
  for (const Claim& claim : claims)
    if (claim.access != Access::write && (parts_[number(claim)].valid & bit(memory)) == 0)
      missing.push_back({claim.storage, claim.part, Access::read});
  const auto origin = [this](const Claim& claim) {
    const Whereabouts& part = parts_[number(claim)];
    return std::pair(part.writer, std::countr_zero(part.valid));
  };
  std::stable_sort(missing.begin(), missing.end(),
                   [&](const Claim& a, const Claim& b) { return origin(a) < origin(b); });
  for (auto first = missing.begin(); first != missing.end();) {
    const auto shared = origin(*first);
    const auto end = std::find_if(first, missing.end(),
                                  [&](const Claim& claim) { return origin(claim) != shared; });
    if (shared.second != host_memory)
      move({first, end}, shared.second, outward, Errand::no_token, sink);
    if (memory != host_memory) move({first, end}, memory, inward, token, sink);
    first = end;
  }
}

void Itinerary::move(std::vector<Claim> claims, int device, Direction direction, int token,
                     const Sink& sink) {
  const int link = platform_.devices[device].link;
  Errand errand{
      .kind = Errand::Kind::move,
      .device = device,
      .claims = std::move(claims),
      .tokens = {platform_.links[link].contended ? link_token(link, direction) : Errand::no_token,
                 token},
      .direction = direction};
  for (const Claim& claim : errand.claims) {
    const Storage& storage = plan_.storage[claim.storage];
    errand.bytes +=
        static_cast<double>(storage.parts[claim.part].blocks.size() * storage.block_bytes);
    parts_[number(claim)].valid |= bit(direction == inward ? device : host_memory);
  }
  sink(errand);
}

void Itinerary::note_writes(const std::vector<Claim>& claims, int memory) {
  ++writes_;
  for (const Claim& claim : claims)
    if (claim.access != Access::read) parts_[number(claim)] = {bit(memory), writes_};
}

}  // namespace taskrun
