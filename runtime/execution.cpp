#include "runtime/execution.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/convergence.hpp"
#include "runtime/ranks/pieces.hpp"
#include "runtime/ranks/ranks.hpp"
#include "scheduler/ranks/exchanges.hpp"
#include "scheduler/stages.hpp"

namespace taskrun {
namespace {

const Segment on_host_cpu{.device = 0};

double count_tasks(const Problem& problem, const std::vector<Step>& steps) {
  double count = 0;
  problem.for_each_task(steps, [&](int task, double times) {
    count += problem.tasks[task].codelet->duty <= Duty::record ? times : 0;
  });
  return count;
}

bool may_overrun(const Problem& problem, const std::vector<Step>& steps) {
  return std::any_of(steps.begin(), steps.end(), [&](Step step) {
    if (!step.is_loop()) return false;
    const Loop& loop = problem.loops[step.index];
    return loop.most_iterations() > loop.count || may_overrun(problem, loop.steps);
  });
}

Duty duty_of(const Problem& problem, const Stage& stage) {
  const Task* const chore = stage.chore(problem);
  return chore != nullptr ? chore->codelet->duty : Duty::compute;
}

bool waits_for_the_host(const Problem& problem, const std::vector<PlanStep>& steps) {
  return std::any_of(steps.begin(), steps.end(), [&](const PlanStep& step) {
    return step.loop >= 0 &&
           (problem.loops[step.loop].until >= 0 || waits_for_the_host(problem, step.body));
  });
}

}  // namespace

int lone_device_of(const Problem& problem, const Plan& plan) {
  if (has_exchanges(problem, problem.steps)) return -1;
  const int device = plan.stages.empty() ? 0 : plan.stages.front().segments.front().device;
  for (const Stage& stage : plan.stages)
    for (const Segment& segment : stage.segments)
      if (segment.device != device || !segment.candidates.empty() || segment.slot >= 0 ||
          !segment.after.empty())
        return -1;
  return waits_for_the_host(problem, plan.steps) ? -1 : device;
}

Execution::Execution(const Problem& problem, const Platform& platform, const Plan& plan,
                     Engine& engine, bool uses_meters, const Loans& loans)
    : workspace_(problem, platform, plan, engine, loans),
      all_tasks_(count_tasks(problem, problem.steps)),
      naming_(workspace_.rotations.initial()),
      exchanger_(workspace_),
      itinerary_(problem, platform, plan, workspace_.rotations,
                 plan.placement.manner != Manner::dynamic),
      sink_([this](const Errand& errand) { submit_errand(errand); }),
      tokens_(itinerary_.tokens()),
      metering_(Metering::domains_of(platform, uses_meters ? plan.predicted.seconds : 0)),
      lone_device_(problem.is_hosted ? lone_device_of(problem, plan) : -1),
      is_changed_(lone_device_ >= 0 ? problem.changed_buffers() : std::vector<bool>()),
      timer_(lone_device_ >= 0 ? engine.device(lone_device_).make_timer() : nullptr),
      recorder_(platform) {
  for (const Stage& stage : plan.stages) {
    stage_tasks_.push_back(count_tasks(problem, stage.steps));
    may_overrun_.push_back(may_overrun(problem, stage.steps));
  }
  prepare_segments();
}

void Execution::prepare_segments() {
  scripts_.clear();
  for (const Stage& stage : plan().stages) {
    std::vector<std::map<int, Script>>& scripts = scripts_.emplace_back(stage.segments.size());
    if (stage.chore(problem()) != nullptr) continue;
    for (size_t index = 0; index < scripts.size(); ++index) {
      const Segment& segment = stage.segments[index];
      for (const int device : segment.devices())
        scripts[index].try_emplace(device, workspace_, stage, segment.tile, device);
    }
  }
  Naming naming = naming_;
  rehearse(plan().steps, naming);
  is_stale_ = false;
}

void Execution::rehearse(const std::vector<PlanStep>& steps, Naming& naming) {
  for (const PlanStep& step : steps) {
    if (step.stage < 0) {
      sample_iterations(workspace_.rotations, problem().loops[step.loop], naming,
                        [&](Naming& current) { rehearse(step.body, current); });
      continue;
    }
    for (std::map<int, Script>& segment : scripts_[step.stage])
      for (auto& on_device : segment) on_device.second.rehearse(naming);
    workspace_.rotations.pass(naming, workspace_.plan.stages[step.stage].steps);
  }
}

void Execution::fill_standard_case() {
  std::vector<BoundTask> tasks;
  for (const Step& step : problem().standard_case) {
    for (const int buffer : problem().tasks[step.index].buffers)
      if (!problem().buffers[buffer].is_absent) overwrite(buffer);
    workspace_.prepare(step.index, on_host_cpu.device);
    const Tiling& tiling = plan().placement.tiling(problem().tasks[step.index].dimension);
    tasks.push_back(workspace_.bind(step.index, on_host_cpu, naming_,
                                    problem().makes_whole_case ? tiling.all() : tiling.own()));
  }
  if (!tasks.empty()) engine().device(on_host_cpu.device).record(tasks)->run(1, nullptr);
}

Report Execution::run(const Progress& progress, const Scribe& scribe) {
  begin({progress, scribe});
  finish();
  return report();
}

// StarPU need not hear of a run that leaves each part valid just where it was.
int Execution::direct_device() const {
  if (lone_device_ < 0 || !engine().has_workers()) return lone_device_;
  const int memory = memory_of(workspace_.platform, lone_device_);
  const std::uint32_t here = std::uint32_t{1} << memory;
  for (int buffer = 0; buffer < std::ssize(problem().buffers); ++buffer) {
    const Storage& storage = plan().storage[buffer];
    if (!storage.travels()) continue;
    const auto [of_all, of_any] = itinerary_.holders(buffer);
    const bool goes_home = !problem().buffers[buffer].is_resident && storage.home != memory;
    if (goes_home || (of_all & here) == 0 || (is_changed_[buffer] && of_any != here)) return -1;
  }
  return lone_device_;
}

// A host may have changed any shared input.
void Execution::settle() {
  for (int buffer = 0; problem().is_hosted && buffer < std::ssize(problem().buffers); ++buffer) {
    const Buffer& declared = problem().buffers[buffer];
    if (declared.is_input && !declared.is_resident && plan().storage[buffer].travels())
      itinerary_.take_home(buffer, Access::write, naming_, sink_);
  }
  itinerary_.settle_inputs(naming_, sink_);
  engine().wait_for_all();
  engine().take_transfers();
}

void Execution::begin(const Launch& launch) {
  if (is_stale_) prepare_segments();
  is_direct_ = direct_device() >= 0;
  std::optional<Engine::Awake> awake;
  if (!is_direct_) {
    awake.emplace(engine());
    settle();
  }
  launch_ = launch;
  is_queued_ = is_direct_ && timer_;
  if (is_queued_ && launch_.stream == nullptr)
    launch_.stream = engine().device(lone_device_).own_stream();
  if (resumes_at_.empty()) {
    records_.clear();
    tasks_done_ = 0;
    if (problem().ranks() > 1 && !problem().is_hosted)
      engine().ranks()->share(std::string());  // one clock
    metering_.start(launch.is_awaited || !is_queued_);
    next_progress_ = recorder_.start();
  }
  try {
    if (is_queued_) timer_->start(launch_.stream);
    submit(plan().steps);
    if (!paused_at_.empty()) return;
    if (!is_direct_) itinerary_.collect_outputs(naming_, sink_);
    wait_until_pending(0);
    if (is_queued_) timer_->stop(launch_.stream);
  } catch (...) {
    engine().fail(std::current_exception());
    end_others_if_failed();
    engine().wait_for_all();
  }
  const double seconds = recorder_.stop();
  const bool was_direct = std::exchange(is_direct_, false);
  launch_ = {};
  is_queued_ &= !engine().has_failed();
  try {
    engine().rethrow_failure();
  } catch (const Unconverged& failure) {
    failure.complain(problem(), [this](int buffer) { return read(buffer); });
  }
  transfers_ = was_direct ? std::vector<Transfer>()
                          : engine().take_transfers().value_or(recorder_.transfers());
  if (!is_queued_)
    energy_ = metering_.finish(workspace_.platform, seconds, recorder_.working_joules(transfers_));
}

void Execution::take_over_from(Execution& other) {
  resumes_at_ = other.paused_at_;
  metering_ = std::move(other.metering_);
  recorder_ = std::move(other.recorder_);
  records_ = other.records_;
  tasks_done_ = other.tasks_done_ / std::max(other.all_tasks_, 1.0) * all_tasks_;
}

// They would wait for this one for ever. But a loop that does not converge ends on all alike.
void Execution::end_others_if_failed() {
  if (problem().ranks() == 1 || !engine().has_failed()) return;
  try {
    std::rethrow_exception(engine().failure());
  } catch (const Unconverged&) {
  } catch (...) {
    engine().ranks()->fail(std::current_exception());
  }
}

void Execution::finish() {
  if (!std::exchange(is_queued_, false)) return;
  const double seconds = recorder_.stop_after(timer_->wait());
  energy_ = metering_.finish(workspace_.platform, seconds, recorder_.working_joules({}));
}

Report Execution::report() const {
  Report report = recorder_.report();
  report.transfers = transfers_;
  report.energy = energy_;
  if (!plan().designs.empty() || report.has_emulated_device())
    report.take_from_model(predicted_report(problem(), workspace_.platform, plan()),
                           problem().counts_are_exact() ? 1 : tasks_done_ / all_tasks_);
  for (OpticalAccount& account : report.optical)
    account.measured_error = workspace_.measured_error(account.task, account.device);
  return report;
}

void Execution::submit(const std::vector<PlanStep>& steps) {
  for (const PlanStep& step : steps) {
    // Later steps would claim the buffers that a loop's message shows.
    if (engine().has_failed() || !paused_at_.empty()) return;
    if (!resumes_at_.empty() && step.loop != resumes_at_.back().loop) continue;
    if (step.stage < 0) {
      submit_loop(step);
      continue;
    }
    itinerary_.visit_stage(step.stage, naming_, sink_);
    if (const Stage& stage = plan().stages[step.stage]; !stage.converges)
      workspace_.rotations.pass(naming_, stage.steps);
  }
}

void Execution::submit_loop(const PlanStep& step) {
  const Loop& loop = problem().loops[step.loop];
  std::int64_t done = 0;
  if (!resumes_at_.empty()) {
    done = resumes_at_.back().iterations;
    resumes_at_.pop_back();
  }
  for (bool ends = done == loop.count; !ends && !engine().has_failed() && paused_at_.empty();) {
    submit(step.body);
    if (!paused_at_.empty()) return paused_at_.push_back({step.loop, done});
    ends = ends_after(loop, ++done);
    workspace_.rotations.rotate(naming_, loop);
    if (stops_at_pause(step)) paused_at_.push_back({step.loop, done});
  }
}

bool Execution::ends_after(const Loop& loop, std::int64_t iteration) {
  if (loop.until < 0) return iteration == loop.count;
  itinerary_.take_on_host(loop.until, Access::read, naming_, sink_);
  wait_until_pending(0);
  if (engine().has_failed()) return true;
  const int storage = workspace_.rotations.storage(naming_, loop.until);
  double value = real_at(workspace_.address(storage, on_host_cpu), problem().precision);
  // Unlike devices round differently, and all must leave the loop together.
  if (problem().ranks() > 1 && has_exchanges(problem(), loop.steps))
    engine().ranks()->broadcast(&value, sizeof value);
  return has_converged(loop, iteration, value);
}

bool Execution::stops_at_pause(const PlanStep& step) {
  if (!launch_.wants_new_plan || step.body.empty() || step.body.back().stage < 0 ||
      duty_of(problem(), plan().stages[step.body.back().stage]) != Duty::pause)
    return false;
  wait_until_pending(0);
  return !engine().has_failed() && launch_.wants_new_plan(recorder_.busy_seconds());
}

void Execution::submit_errand(const Errand& errand) {
  if (errand.kind != Errand::Kind::run && !engine().has_workers()) return;  // all is in one memory
  if (errand.kind == Errand::Kind::hold)
    engine().submit_to_memory(errand.device, claims(errand));
  else if (errand.kind == Errand::Kind::move)
    submit_move(errand);
  else if (const Duty duty = duty_of(problem(), plan().stages[errand.stage]); duty == Duty::pause)
    return;
  else if (duty == Duty::record)
    submit_record(errand);
  else if (duty != Duty::compute)
    submit_exchange(errand);
  else if (plan().placement.manner == Manner::dynamic)
    submit_to_starpu_policy(errand);
  else
    submit_segment(errand);
}

void Execution::wait_until_pending(size_t at_most) {
  constexpr std::chrono::milliseconds interval(100);
  do {
    end_others_if_failed();
    if (Clock::now() < next_progress_) continue;
    if (launch_.progress) launch_.progress(std::min(tasks_done_ / std::max(all_tasks_, 1.0), 1.0));
    metering_.follow(Clock::now());
    next_progress_ = Clock::now() + interval;
  } while (!engine().wait_until_pending(at_most, next_progress_));
  end_others_if_failed();
}

HostView Execution::take_to_host_memory(int buffer, Access access) {
  if (!plan().storage[buffer].slabs[host_memory].exists() &&
      problem().own_share(problem().buffers[buffer].split_dimension()) > 0)
    throw RunError(
        "'{}' has no host memory, since it is neither an output nor an input that one needs",
        problem().buffers[buffer].name);
  return take_home(buffer, access);
}

HostView Execution::take_home(int buffer, Access access) {
  if (plan().storage[buffer].travels()) {
    const Engine::Awake awake(engine());
    itinerary_.take_home(buffer, access, naming_, sink_);
    engine().wait_for_all();
    engine().rethrow_failure();
  }
  return home_view(buffer);
}

void Execution::lend(int buffer, std::byte* array) {
  workspace_.lend(buffer, array);
  itinerary_.forget(buffer);
  is_stale_ = true;
}

void Execution::note_new_arguments(int task) {
  workspace_.forget_kernels(task);
  is_stale_ = true;
}

HostView Execution::home_view(int buffer) const {
  return {workspace_.home_address(workspace_.rotations.storage(naming_, buffer)),
          workspace_.plan.placement.layout(problem(), buffer), problem().buffers[buffer].type,
          problem().precision,
          plan().placement.tiling(problem().buffers[buffer].split_dimension()).own()};
}

}  // namespace taskrun
