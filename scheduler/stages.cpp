#include "scheduler/stages.hpp"

#include <algorithm>
#include <functional>
#include <optional>

#include "scheduler/footprint.hpp"
#include "scheduler/ranks/messages.hpp"

namespace taskrun {
namespace {

// What decides how a step can be staged.
struct Profile {
  Footprint footprint;
  std::optional<int> share{};
  std::optional<int> dimension{};
  bool one_share = true;
  bool one_dimension = true;
  bool has_tiles = false;
  bool converges = false;
  bool starts_stage = false;
  bool stands_alone = false;  // a task without a kernel has a stage to itself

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
    for (const Step& step : in_rank_order(steps)) {
      Profile profile;
      describe(step, profile);
      const std::optional<Form> form =
          step.is_loop() && (!placement_.joins_tasks() || profile.stands_alone) ? std::nullopt
                                                                                : form_of(profile);
      if (!form || profile.starts_stage || profile.stands_alone ||
          (open && !can_join(*open, *form, profile)))
        close();
      if (!form) {
        result.push_back({.loop = step.index, .body = stage(problem_.loops[step.index].steps)});
        continue;
      }
      if (!open) open.emplace(Open{*form});
      open->stage.steps.push_back(step);
      open->stage.converges |= profile.converges;
      open->footprint.add(profile.footprint);
      if (profile.stands_alone) close();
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

  [[nodiscard]] std::vector<Step> in_rank_order(std::vector<Step> steps) const {
    const std::vector<int>& ranks = placement_.ranks;
    const auto keeps_its_place = [this](Step step) {  // all of MPI's ranks meet in one order
      return step.is_loop() ||
             (problem_.ranks() > 1 && !problem_.tasks[step.index].codelet->computes());
    };
    for (auto first = steps.begin(); !ranks.empty() && first != steps.end();) {
      const auto loop = std::find_if(first, steps.end(), keeps_its_place);
      std::stable_sort(first, loop,
                       [&](Step a, Step b) { return ranks[a.index] < ranks[b.index]; });
      first = loop == steps.end() ? loop : loop + 1;
    }
    return steps;
  }

  void describe(const Step& step, Profile& profile) const {
    if (step.is_loop()) {
      describe(problem_.loops[step.index], profile);
      return;
    }
    const Task& task = problem_.tasks[step.index];
    const int share = placement_.share_of_task[step.index];
    profile.one_share &= profile.share.value_or(share) == share;
    profile.share = share;
    profile.starts_stage |= !placement_.joins_tasks() || (!placement_.starts_stage.empty() &&
                                                          placement_.starts_stage[step.index]);
    profile.note_dimension(task.dimension);
    profile.has_tiles |= placement_.tiling(task.dimension).tiles() > 1;
    profile.stands_alone |= !task.codelet->computes();
    profile.footprint.add(problem_, task);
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
    if (profile.has_tiles && profile.one_dimension && !profile.footprint.crosses_tiles() &&
        !profile.converges)
      return Form{*profile.share, *profile.dimension};

    const std::vector<int>& devices = placement_.shares[*profile.share];
    if (devices.size() > 1 || (placement_.streams[devices.front()] && profile.has_tiles))
      return std::nullopt;
    return Form{*profile.share, -1};
  }

  static bool can_join(const Open& open, const Form& form, const Profile& profile) {
    return form == open.form &&
           (form.dimension < 0 || !open.footprint.crosses_tiles_with(profile.footprint));
  }

  // The placement names a variant for each device that may run the task.
  [[nodiscard]] std::vector<int> candidates(int task) const {
    std::vector<int> devices;
    for (int device = 0; device < std::ssize(platform_.devices); ++device)
      if (placement_.variants.contains({task, device})) devices.push_back(device);
    return devices;
  }

  // They wait for other ranks' halos.
  void put_edges_last(Stage& stage) const {
    if (!problem_.is_divided(stage.dimension) || placement_.streams[stage.segments.back().device])
      return;
    const Tiling& tiling = placement_.tiling(stage.dimension);
    std::stable_partition(stage.segments.begin(), stage.segments.end(),
                          [&](const Segment& segment) {
                            const BlockRange tile = segment.blocks(tiling);
                            return std::ranges::all_of(stage.uses, [&](const Use& use) {
                              const std::int64_t edge = divide_up(use.halo, tiling.block_width);
                              const BlockRange seen{tile.first - edge, tile.end + edge};
                              return seen.shared_with(tiling.own()) ==
                                     (use.wraps ? seen : seen.within(tiling.all())).size();
                            });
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
      segment.estimate =
          estimate_segment(problem_, platform_, placement_, stage, segment.tile, segment.device);
      if (placement_.manner == Manner::dynamic)
        segment.candidates = candidates(stage.steps.front().index);
      stage.segments.push_back(std::move(segment));
    }
    put_edges_last(stage);
    plan_.stages.push_back(std::move(stage));
    return static_cast<int>(plan_.stages.size()) - 1;
  }

  const Problem& problem_;
  const Platform& platform_;
  const Placement& placement_;
  Plan& plan_;
};

}  // namespace

Estimate estimate_segment(const Problem& problem, const Platform& platform,
                          const Placement& placement, const Stage& stage, int tile, int device) {
  const DeviceInfo& info = platform.devices[device];
  Estimate total;
  problem.for_each_task(stage.steps, [&](int index, double times) {
    const Task& task = problem.tasks[index];
    if (task.codelet->exchanges())
      return total.add(estimate_exchange(problem, platform, placement, task), times);
    total.add(estimate(task, placement.variant(problem, index, device, info), info,
                       placement.tiling(task.dimension).portion(problem.precision, tile)),
              times);
  });
  return total;
}

void form_stages(const Problem& problem, const Platform& platform, Plan& plan) {
  plan.stages.reserve(problem.steps.size());
  plan.steps = Stager(problem, platform, plan).stage(problem.steps);
}

}  // namespace taskrun
