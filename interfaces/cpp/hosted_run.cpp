#include "interfaces/cpp/hosted_run.hpp"

#include <sched.h>

#include "devices/cuda/host_interop.hpp"
#include "runtime/ranks/agreement.hpp"
#include "scheduler/fusion.hpp"

namespace taskrun {
namespace {

Loans loans_of(const Plan& plan, const Bindings& bindings) {
  Loans loans;
  for (const auto& [buffer, bound] : bindings)
    if (plan.storage[buffer].is_lent()) loans[buffer] = bound.array.data();
  return loans;
}

bool differ_only_in_arguments(const Problem& a, const Problem& b) {
  const auto same_task = [](const Task& x, const Task& y) {
    return x.codelet == y.codelet && x.buffers == y.buffers &&
           (!x.circuit || !y.circuit || x.circuit->wiring() == y.circuit->wiring());
  };
  const auto same_loop = [](const Loop& x, const Loop& y) {
    return x.count == y.count && x.steps == y.steps && x.rotations == y.rotations;
  };
  const auto same_size = [](const Dimension& x, const Dimension& y) {
    return x.size == y.size && (x.cuts.empty() || x.cuts == y.cuts);
  };
  return a.steps == b.steps && std::ranges::equal(a.tasks, b.tasks, same_task) &&
         std::ranges::equal(a.loops, b.loops, same_loop) &&
         std::ranges::equal(a.dimensions, b.dimensions, same_size);
}

}  // namespace

HostedRun::HostedRun(PlannedJob planned, const Bindings& bindings,
                     const std::optional<HostStream>& stream)
    : job_(std::move(planned)),
      bindings_(bindings),
      stream_(stream),
      started_(job_, loans_of(job_.plan, bindings)) {
  for (const DeviceInfo& device : job_.platform.devices)
    cpus_.insert(cpus_.end(), device.cpus.begin(), device.cpus.end());
  for (const auto& entry : bindings) {
    const Buffer& buffer = job_.problem.buffers[entry.first];
    if (buffer.lender.empty() && (buffer.is_input || buffer.is_output)) copied_.insert(entry.first);
  }
  newer_ = copied_;
}

bool HostedRun::take_arguments(Problem problem, const Catalog& catalog,
                               const PlanningOptions& options) {
  if (job_.stated_error > 0) return false;  // errors follow the arguments
  if (job_.ranks) {
    const Division division =
        agree_on_division(*job_.ranks, problem, catalog, job_.machine.platform, options);
    problem = division.part_of(job_.problem.rank, job_.machine.platform);
  }
  if (std::optional<Problem> fused = job_.is_fused ? fused_form(problem, catalog) : std::nullopt)
    problem = std::move(*fused);
  problem.add_circuits(job_.platform);
  Problem& own = job_.problem;
  if (!differ_only_in_arguments(own, problem)) return false;
  next_parameters_ = std::move(problem.parameters);
  for (size_t loop = 0; loop < own.loops.size(); ++loop)
    own.loops[loop].below = problem.loops[loop].below;
  for (int task = 0; task < std::ssize(own.tasks); ++task) {
    if (own.tasks[task].arguments == problem.tasks[task].arguments) continue;
    own.tasks[task] = std::move(problem.tasks[task]);
    execution().note_new_arguments(task);
  }
  return true;
}

void HostedRun::let_go(int buffer) {
  if (job_.plan.storage[buffer].is_lent()) execution().lend(buffer, nullptr);
}

void HostedRun::take_up(int buffer) {
  if (job_.plan.storage[buffer].is_lent())
    execution().lend(buffer, bindings_.at(buffer).array.data());
  if (copied_.contains(buffer)) newer_.insert(buffer);
}

void HostedRun::acquire(int buffer, Access access) {
  if (job_.plan.storage[buffer].is_lent()) execution().take_home(buffer, access);
  if (!copied_.contains(buffer)) return;
  if (outdated_.erase(buffer) > 0 && access != Access::write)
    read(buffer, bindings_.at(buffer).array.located(job_.problem));
  if (access != Access::read) newer_.insert(buffer);
}

Located HostedRun::home(int buffer, Access access) {
  const DeviceInfo& owner = job_.platform.devices[job_.plan.storage[buffer].home];
  return {execution().take_home(buffer, access).alone(),
          owner.own_memory ? std::optional(owner.ordinal) : std::nullopt};
}

void HostedRun::read(int buffer, const Located& to) {
  copy_points(home(buffer, Access::read), to, engine().host_cpu(), host_stream());
}

void HostedRun::write(int buffer, const Located& from) {
  copy_points(from, home(buffer, Access::write), engine().host_cpu(), host_stream());
}

// The GPU on which the host's own work may touch the arrays.
std::optional<int> HostedRun::gpu_of_host() const {
  for (const auto& entry : bindings_)
    if (entry.second.array.gpu()) return entry.second.array.gpu();
  return stream_ ? std::optional(stream_->gpu) : std::nullopt;
}

Stream HostedRun::host_stream() const {
  return stream_ && stream_->stream != nullptr ? stream_->stream : default_stream();
}

bool HostedRun::only_queues() {
  const int device = execution().direct_device();
  return device >= 0 && job_.platform.devices[device].kind == DeviceKind::cuda && copied_.empty();
}

void HostedRun::follow_host_stream() {
  if (const std::optional<int> gpu = gpu_of_host()) wait_for_stream(*gpu, host_stream());
}

void HostedRun::perform(const Execution::Progress& progress) {
  bytes_copied_ = 0;
  has_run_ = false;
  if (next_parameters_) job_.problem.parameters = *std::exchange(next_parameters_, std::nullopt);
  for (const int buffer : copied_) {
    const BoundArray& bound = bindings_.at(buffer);
    const bool is_newer = newer_.erase(buffer) > 0 || !bound.is_resident;
    if (!is_newer || !job_.problem.buffers[buffer].is_input) continue;
    write(buffer, bound.array.located(job_.problem));
    bytes_copied_ += bound.array.bytes();
  }
  execution().begin({.progress = progress, .stream = gpu_of_host() ? host_stream() : nullptr});
  execution().finish();
  for (const int buffer : copied_) {
    if (!job_.problem.buffers[buffer].is_output) continue;
    outdated_.insert(buffer);
    if (bindings_.at(buffer).is_resident) continue;
    acquire(buffer, Access::read);
    bytes_copied_ += bindings_.at(buffer).array.bytes();
  }
  has_run_ = true;
}

void HostedRun::hand_over() {
  if (!courier_) courier_.emplace(cpus_);
  is_stopped_ = false;
  under_way_ = courier_->take([this] {
    perform([this](double) {
      if (is_stopped_) throw RunError("the run was stopped");
    });
  });
}

// The caller joins in the work, unless it is on a CPU that the job was not given.
void HostedRun::run(const Execution::Progress& progress) {
  if (only_queues()) return perform(progress);
  follow_host_stream();  // on this thread, since a stream may be the thread's own
  if (std::find(cpus_.begin(), cpus_.end(), sched_getcpu()) != cpus_.end())
    return perform(progress);
  hand_over();
  wait(progress);
}

// Work that the host puts into its stream next can follow only what is in that stream, or is done.
void HostedRun::start() {
  if (under_way_.valid()) under_way_.get();
  if (only_queues()) {
    has_run_ = false;
    execution().begin({.stream = gpu_of_host() ? host_stream() : nullptr, .is_awaited = false});
    has_run_ = true;
  } else if (gpu_of_host()) {
    run({});
  } else {
    hand_over();
  }
}

void HostedRun::wait(const Execution::Progress& progress) {
  try {
    while (progress && under_way_.valid() &&
           under_way_.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready)
      progress(0);
  } catch (...) {
    is_stopped_ = true;
    std::exchange(under_way_, {}).wait();
    throw;
  }
  if (under_way_.valid()) under_way_.get();
  execution().finish();
}

}  // namespace taskrun
