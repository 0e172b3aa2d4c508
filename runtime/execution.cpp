#include "runtime/execution.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace taskrun {
namespace {

// Enough to keep every device and link busy, and few enough that a long loop takes no memory.
constexpr size_t most_pending = 512;
const Segment on_host_cpu{.device = 0};

double count_tasks(const Problem& problem, const std::vector<Step>& steps) {
  double count = 0;
  problem.for_each_task(steps, [&](int, double times) { count += times; });
  return count;
}

Metering metering_for(const Platform& platform, const Plan& plan) {
  std::vector<bool> in_use(platform.devices.size());
  for (int device = 0; device < std::ssize(in_use); ++device)
    in_use[device] = plan.uses_device(device);
  return Metering(Metering::domains_of(platform, in_use, plan.seconds));
}

}  // namespace

Execution::Execution(const Problem& problem, const Platform& platform, const Plan& plan,
                     Engine& engine)
    : workspace_(problem, platform, plan, engine),
      all_tasks_(count_tasks(problem, problem.steps)),
      naming_(workspace_.rotations.initial()),
      metering_(metering_for(platform, plan)) {
  prepare_segments();
  Naming naming = naming_;
  rehearse(plan.steps, naming);
}

void Execution::prepare_segments() {
  std::map<std::pair<int, int>, Engine::Handle> slot_tokens;
  for (const Stage& stage : workspace_.plan.stages) {
    stage_tasks_.push_back(count_tasks(problem(), stage.steps));
    std::vector<Prepared>& prepared = prepared_.emplace_back();
    for (const Segment& segment : stage.segments) {
      Engine::Handle token = nullptr;
      if (segment.slot >= 0) {
        Engine::Handle& shared = slot_tokens[{segment.device, segment.slot}];
        token = shared = shared != nullptr ? shared : workspace_.make_token();
      } else if (segment.has_untracked) {
        token = workspace_.make_token();
      }
      prepared.push_back({std::make_unique<Script>(workspace_, stage, segment), token});
    }
  }
}

void Execution::rehearse(const std::vector<PlanStep>& steps, Naming& naming) {
  for (const PlanStep& step : steps) {
    if (step.stage < 0) {
      sample_iterations(workspace_.rotations, problem().loops[step.loop], naming,
                        [&](Naming& current) { rehearse(step.body, current); });
      continue;
    }
    for (const Prepared& segment : prepared_[step.stage]) segment.script->rehearse(naming);
    workspace_.rotations.pass(naming, workspace_.plan.stages[step.stage].steps);
  }
}

void Execution::fill_standard_case() {
  std::vector<BoundTask> tasks;
  for (const Step& step : problem().standard_case) {
    for (const int buffer : problem().tasks[step.index].buffers) overwrite(buffer);
    workspace_.prepare(step.index, on_host_cpu.device);
    tasks.push_back(workspace_.bind(step.index, on_host_cpu, naming_));
  }
  if (!tasks.empty()) engine().device(on_host_cpu.device).record(tasks)->run(1, nullptr);
}

Report Execution::run(const Progress& progress) {
  const Engine::Awake awake(engine());
  engine().take_transfers();
  progress_ = progress;
  tasks_done_ = 0;
  tallies_.assign(workspace_.platform.devices.size(), {});
  metering_.start();
  const Clock::time_point start = next_progress_ = Clock::now();
  try {
    submit(workspace_.plan.steps);
    for (int buffer = 0; buffer < std::ssize(problem().buffers); ++buffer)
      if (problem().buffers[buffer].is_output && !workspace_.plan.placement.resident)
        submit_to_host(buffer, Access::read);
    wait_until_pending(0);
  } catch (...) {
    engine().fail(std::current_exception());
    engine().wait_for_all();
  }
  const std::chrono::duration<double> elapsed = Clock::now() - start;
  progress_ = nullptr;
  engine().rethrow_failure();
  return make_report(elapsed.count());
}

void Execution::submit(const std::vector<PlanStep>& steps) {
  for (const PlanStep& step : steps) {
    if (step.stage < 0)
      submit_loop(step);
    else
      submit_stage(step.stage);
  }
}

void Execution::submit_loop(const PlanStep& step) {
  const Loop& loop = problem().loops[step.loop];
  for (std::int64_t iteration = 1;; ++iteration) {
    submit(step.body);
    bool ends = iteration == loop.count;
    if (loop.until >= 0) {
      submit_to_host(loop.until, Access::read);
      wait_until_pending(0);
      const int storage = workspace_.rotations.storage(naming_, loop.until);
      ends = engine().has_failed() ||
             has_converged(problem(), loop, iteration, workspace_.address(storage, on_host_cpu));
    }
    workspace_.rotations.rotate(naming_, loop);
    if (ends || engine().has_failed()) return;
  }
}

void Execution::submit_stage(int index) {
  const Stage& stage = workspace_.plan.stages[index];
  // All of these come first: a tile's exit from its slot would otherwise hold up its neighbour.
  for (const Segment& segment : stage.segments)
    if (!segment.before.empty()) engine().submit_to_host(claims(segment.before, nullptr));
  for (size_t segment = 0; segment < stage.segments.size(); ++segment)
    submit_segment(index, segment);
  if (!stage.converges) workspace_.rotations.pass(naming_, stage.steps);
}

void Execution::submit_segment(int stage_index, size_t segment_index) {
  const Stage& stage = workspace_.plan.stages[stage_index];
  const Segment& segment = stage.segments[segment_index];
  const Prepared& prepared = prepared_[stage_index][segment_index];
  const auto on_same_device = [&](const Segment& other) { return other.device == segment.device; };
  // A task counts once for each device that works on it, however many tiles it has there.
  const bool counts =
      &*std::find_if(stage.segments.begin(), stage.segments.end(), on_same_device) == &segment;
  const double weight = 1 / static_cast<double>(stage.segments.size());
  Tally& tally = tallies_[segment.device];

  struct Piece {
    Clock::time_point start = Clock::now();
    double tasks = 0;
  };
  const auto cursor = std::make_shared<Script::Cursor>(*prepared.script, naming_);
  const double pieces = std::ceil(segment.seconds / piece_seconds);
  Engine::Claims taken = claims(segment.accesses, prepared.token);
  for (std::int64_t number = 1; !engine().has_failed(); ++number) {
    const bool is_last = static_cast<double>(number) >= pieces;
    const double quota =
        is_last ? std::numeric_limits<double>::infinity() : stage_tasks_[stage_index] / pieces;
    const auto piece = std::make_shared<Piece>();
    engine().submit(
        segment.device, taken,
        [script = prepared.script.get(), cursor, piece, quota](Stream stream) {
          piece->start = Clock::now();
          piece->tasks = script->run(*cursor, quota, stream);
        },
        [this, piece, counts, weight, &tally] {
          const Clock::time_point from = std::max(piece->start, tally.busy_until);
          tally.busy_until = Clock::now();
          tally.busy_seconds += std::chrono::duration<double>(tally.busy_until - from).count();
          tally.tasks += counts ? piece->tasks : 0;
          tasks_done_ += weight * piece->tasks;
        });
    wait_until_pending(stage.converges ? 0 : most_pending);
    if (is_last || (stage.converges && cursor->finished())) break;
    for (Engine::Claim& claim : taken.data)
      if (claim.access == Access::write) claim.access = Access::read_write;
  }
  if (!segment.after.empty())
    engine().submit_to_host(claims(segment.after, segment.slot >= 0 ? prepared.token : nullptr));
  if (stage.converges) naming_ = cursor->naming;
}

Engine::Claims Execution::claims(const std::vector<PartAccess>& accesses,
                                 Engine::Handle token) const {
  Engine::Claims result{token};
  result.data.reserve(accesses.size());
  for (const PartAccess& access : accesses) {
    const int storage = workspace_.rotations.storage(naming_, access.buffer);
    result.data.push_back({workspace_.handles(storage)[access.part], access.access});
  }
  return result;
}

void Execution::submit_to_host(int buffer, Access access) {
  const std::vector<Part>& parts = workspace_.plan.storage[buffer].parts;
  std::vector<PartAccess> accesses;
  for (int part = 0; part < std::ssize(parts); ++part)
    if (!parts[part].is_ghost) accesses.push_back({buffer, part, access});
  if (!accesses.empty()) engine().submit_to_host(claims(accesses, nullptr));
}

void Execution::wait_until_pending(size_t at_most) {
  constexpr std::chrono::milliseconds interval(100);
  do {
    if (Clock::now() < next_progress_) continue;
    if (progress_) progress_(tasks_done_ / std::max(all_tasks_, 1.0));
    metering_.follow(Clock::now());
    next_progress_ = Clock::now() + interval;
  } while (!engine().wait_until_pending(at_most, next_progress_));
}

HostView Execution::on_host(int buffer, Access access) {
  const Engine::Awake awake(engine());
  submit_to_host(buffer, access);
  engine().wait_for_all();
  return {workspace_.address(workspace_.rotations.storage(naming_, buffer), on_host_cpu),
          workspace_.plan.placement.layout(problem(), buffer), problem().buffers[buffer].type,
          problem().precision};
}

Report Execution::make_report(double seconds) {
  Report report{
      .seconds = seconds, .energy = {}, .devices = {}, .transfers = engine().take_transfers()};
  std::vector<double> busy_seconds(tallies_.size());
  for (size_t index = 0; index < tallies_.size(); ++index) {
    const Tally& tally = tallies_[index];
    busy_seconds[index] = tally.busy_seconds;
    if (tally.tasks > 0)
      report.devices.push_back(
          {workspace_.platform.devices[index], std::llround(tally.tasks), tally.busy_seconds});
  }
  report.energy = metering_.finish(workspace_.platform, seconds, busy_seconds);
  return report;
}

}  // namespace taskrun
