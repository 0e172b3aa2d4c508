#include "scheduler/stages.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "scheduler/estimate.hpp"

namespace taskrun {
namespace {

// The uses of a run of steps, merged by buffer.
class Footprint {
 public:
  // A read counts only if no earlier step has written the buffer.
  void add(const Use& use) {
    const auto [entry, is_new] = index_.emplace(use.buffer, uses_.size());
    if (is_new) {
      uses_.push_back(use);
      return;
    }
    Use& known = uses_[entry->second];
    known.reads |= use.reads && !known.writes;
    known.writes |= use.writes;
    known.whole |= use.whole;
    known.halo = std::max(known.halo, use.halo);
  }

  // Whether one tile would need what another writes.
  [[nodiscard]] bool crosses_tiles_with(const Use& use) const {
    const auto entry = index_.find(use.buffer);
    if (entry == index_.end()) return false;
    const Use& known = uses_[entry->second];
    return (known.writes && use.leaves_tile()) || (known.leaves_tile() && use.writes);
  }

  [[nodiscard]] const std::vector<Use>& uses() const { return uses_; }

 private:
  std::vector<Use> uses_;
  std::unordered_map<int, size_t> index_;
};

// What decides how a step can be staged.
struct Profile {
  Footprint footprint;
  std::optional<int> share{};
  std::optional<int> dimension{};
  bool one_share = true;
  bool one_dimension = true;
  bool has_tiles = false;
  bool converges = false;

  void note_dimension(int found) {
    one_dimension &= dimension.value_or(found) == found;
    dimension = found;
  }
};

class Stager {
 public:
  Stager(const Problem& problem, const Platform& platform, Plan& plan)
      : problem_(problem), platform_(platform), placement_(plan.placement), plan_(plan) {}

  std::vector<PlanStep> stage(const std::vector<Step>& steps) {
    std::vector<PlanStep> result;
    std::optional<Open> open;
    const auto close = [&] {
      if (open) result.push_back({.stage = finish(std::move(*open))});
      open.reset();
    };
    for (const Step& step : steps) {
      Profile profile;
      describe(step, profile);
      const std::optional<Form> form = form_of(profile);
      if (!form || (open && !can_join(*open, *form, profile))) close();
      if (!form) {
        result.push_back({.loop = step.index, .body = stage(problem_.loops[step.index].steps)});
        continue;
      }
      if (!open) open.emplace(Open{*form});
      open->stage.steps.push_back(step);
      open->stage.converges |= profile.converges;
      for (const Use& use : profile.footprint.uses()) open->footprint.add(use);
    }
    close();
    return result;
  }

 private:
  struct Form {
    int share;
    int dimension;  // -1: it runs whole
    bool operator==(const Form&) const = default;
  };

  struct Open {
    Form form;
    Stage stage{};
    Footprint footprint{};
  };

  void describe(const Step& step, Profile& profile) const {
    if (step.is_loop()) {
      describe(problem_.loops[step.index], profile);
      return;
    }
    const Task& task = problem_.tasks[step.index];
    const int share = placement_.share_of_task[step.index];
    profile.one_share &= profile.share.value_or(share) == share;
    profile.share = share;
    profile.note_dimension(task.dimension);
    profile.has_tiles |= placement_.tiling(task.dimension).tiles() > 1;

    for (const bool writing : {false, true}) {
      for (size_t i = 0; i < task.buffers.size(); ++i) {
        const Port& port = task.codelet->port(i);
        if (port.access == (writing ? Access::read : Access::write)) continue;
        const bool aligned = problem_.buffers[task.buffers[i]].split_dimension() == task.dimension;
        profile.footprint.add({.buffer = task.buffers[i],
                               .reads = !writing,
                               .writes = writing,
                               .whole = port.reach == Reach::whole || !aligned,
                               .halo = port.reach == Reach::halo ? port.halo : 0});
      }
    }
  }

  // Over the iterations, every buffer of a rotation takes every role in it.
  void describe(const Loop& loop, Profile& profile) const {
    for (const Step& step : loop.steps) describe(step, profile);
    profile.converges |= loop.until >= 0;
    for (const std::vector<int>& rotation : loop.rotations) {
      profile.note_dimension(problem_.buffers[rotation.front()].split_dimension());
      for (const int buffer : rotation)
        profile.footprint.add({.buffer = buffer, .reads = true, .writes = true});
    }
  }

  // Nothing for a loop that must span stages.
  [[nodiscard]] std::optional<Form> form_of(const Profile& profile) const {
    if (!profile.share || !profile.dimension || !profile.one_share) return std::nullopt;
    const std::vector<Use>& uses = profile.footprint.uses();
    const bool exchanges = std::any_of(
        uses.begin(), uses.end(), [](const Use& use) { return use.writes && use.leaves_tile(); });
    if (profile.has_tiles && profile.one_dimension && !exchanges && !profile.converges)
      return Form{*profile.share, *profile.dimension};

    const std::vector<int>& devices = placement_.shares[*profile.share];
    if (devices.size() > 1 || (placement_.streams[devices.front()] && profile.has_tiles))
      return std::nullopt;
    return Form{*profile.share, -1};
  }

  static bool can_join(const Open& open, const Form& form, const Profile& profile) {
    if (form != open.form) return false;
    const std::vector<Use>& uses = profile.footprint.uses();
    return form.dimension < 0 || std::none_of(uses.begin(), uses.end(), [&](const Use& use) {
             return open.footprint.crosses_tiles_with(use);
           });
  }

  int finish(Open open) {
    Stage& stage = open.stage;
    stage.dimension = open.form.dimension;
    stage.uses = open.footprint.uses();
    const std::vector<int>& devices = placement_.shares[open.form.share];
    const Tiling& tiling = placement_.tiling(stage.dimension);
    for (int tile = 0; tile < tiling.tiles(); ++tile) {
      Segment segment{.device = devices[devices.size() > 1 ? tile : 0],
                      .tile = stage.dimension < 0 ? Segment::all_tiles : tile};
      const double share =
          static_cast<double>(tiling.tile(tile).size()) / static_cast<double>(tiling.all().size());
      problem_.for_each_task(stage.steps, [&](int task, double times) {
        segment.seconds += times * estimate_seconds(problem_.tasks[task].cost,
                                                    platform_.devices[segment.device], share);
      });
      stage.segments.push_back(std::move(segment));
    }
    plan_.stages.push_back(std::move(stage));
    return static_cast<int>(plan_.stages.size()) - 1;
  }

  const Problem& problem_;
  const Platform& platform_;
  const Placement& placement_;
  Plan& plan_;
};

}  // namespace

void form_stages(const Problem& problem, const Platform& platform, Plan& plan) {
  plan.steps = Stager(problem, platform, plan).stage(problem.steps);
}

}  // namespace taskrun
