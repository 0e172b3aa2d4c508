#include "interfaces/cpp/job_state.hpp"

#include <fmt/format.h>

#include "devices/cpu/topology.hpp"
#include "graphs/dataflow.hpp"
#include "interfaces/cpp/boundary.hpp"
#include "runtime/files/atomic_file.hpp"
#include "runtime/stopwatch.hpp"
#include "scheduler/plan_file.hpp"
#include "scheduler/ranks/exchanges.hpp"

namespace taskrun {
namespace {

Settings with_option(Settings settings, const std::string& given, const Value& value) {
  const std::string name = option_name(given);
  const bool is_cleared = value.text().empty();
  if (is_cleared || (name != "input" && name != "plugin"))
    std::erase_if(settings, [&](const Setting& earlier) { return earlier.name == name; });
  if (!is_cleared) settings.push_back({name, value});
  return settings;
}

Settings merged(const Settings& options) {
  Settings all;
  for (const Setting& option : options)
    all = with_option(std::move(all), option.name, option.value);
  return all;
}

// A problem that only has these inputs, in memory of its own.
Problem inputs_alone(Problem problem, const std::set<int>& wanted) {
  problem.steps.clear();
  problem.loops.clear();
  problem.is_hosted = false;
  for (Dimension& dimension : problem.dimensions)
    dimension.block_width = dimension.counts_fields ? 1 : 0;
  for (int index = 0; index < std::ssize(problem.buffers); ++index) {
    Buffer& buffer = problem.buffers[index];
    buffer.is_input &= wanted.contains(index);
    buffer.is_output = false;
    buffer.lender.clear();
  }
  return problem;
}

void take_division(const Problem& planned, Problem& alone) {
  for (size_t index = 0; index < alone.dimensions.size(); ++index) {
    alone.dimensions[index].cuts = planned.dimensions[index].cuts;
    alone.dimensions[index].block_width = planned.dimensions[index].block_width;
  }
  add_exchanges(alone);
  drop_idle_tasks(alone);
}

}  // namespace

Job::State::State(GraphSource graph, const Settings& options)
    : source_(std::move(graph)),
      settings_(merged(options)),
      options_(host_options(source_, settings_)),
      loaded_(std::make_unique<LoadedGraph>(options_)),
      graph_(loaded_->graph) {}

Job::State& Job::State::awaited() {
  wait();
  return *this;
}

void Job::State::wait() {
  if (run_) run_->wait(progress);
}

// A run that only sits in a stream need not be waited for.
void Job::State::start() { planned().start(); }

void Job::State::option(const std::string& name, const Value& value) {
  wait();
  const std::scoped_lock lock(setup_mutex());
  Settings settings = with_option(settings_, name, value);
  HostOptions options = host_options(source_, settings);
  auto loaded = std::make_unique<LoadedGraph>(loaded_->catalog, graph_, options);
  if (options.inputs != options_.inputs) {
    drop_plan();
    keepsakes_.clear();
  }
  has_new_options_ = true;
  settings_ = std::move(settings);
  options_ = std::move(options);
  loaded_ = std::move(loaded);
}

void Job::State::set(const std::string& name, double value) {
  // By the name that the graph declares, so that the last of its two names counts.
  for (const int index : check_assignment(graph_, name, value)) {
    const auto [entry, is_new] = parameters_.emplace(graph_.parameters[index].name, value);
    has_new_parameters_ |= is_new || std::exchange(entry->second, value) != value;
  }
}

void Job::State::set(const std::string& name, const std::string& text) {
  const int index = parameters_named(graph_, name, "set").front();
  try {
    set(name, parse_value(graph_.parameters[index], text));
  } catch (const InputError& error) {
    throw InputError("set {}: {}", name, error.what());
  }
}

double Job::State::get(const std::string& name) {
  const std::scoped_lock lock(setup_mutex());
  const std::unique_ptr<Draft> current = draft();
  const ProblemSettings& settings = current->options.settings;
  return evaluate_parameters(graph_, settings.assignments, loaded_->inputs.get(),
                             settings.precision)
      .values[parameters_named(graph_, name, "get").front()];
}

std::unique_ptr<Job::State::Draft> Job::State::draft(std::map<int, std::string> copied) const {
  auto made =
      std::make_unique<Draft>(Draft{Tailoring(graph_, bindings_, parameters_, loaded_->inputs.get(),
                                              std::move(copied), among_ranks_),
                                    loaded_->job});
  if (ranks_ && ranks_->size() > 1) made->options.ranks = ranks_;
  ProblemSettings& settings = made->options.settings;
  made->tailoring.hosting.uses_standard_case = options_.uses_standard_case;
  settings.hosting = &made->tailoring.hosting;
  settings.assignments = made->tailoring.assignments;
  if (!options_.has_precision)
    settings.precision = made->tailoring.precision.value_or(settings.precision);
  return made;
}

Problem Job::State::problem_of(const Draft& draft) const {
  return make_problem(graph_, *loaded_->catalog, draft.options.settings);
}

std::vector<BufferInfo> Job::State::buffers() {
  const std::scoped_lock lock(setup_mutex());
  const Problem problem = problem_of(*draft());
  std::vector<BufferInfo> all;
  for (int index = 0; index < std::ssize(problem.buffers); ++index) {
    const Buffer& buffer = problem.buffers[index];
    if (!buffer.is_input && !buffer.is_output) continue;
    const Array::Type type = buffer.type == ElementType::integer             ? Array::Type::int32
                             : problem.element_bytes(index) == sizeof(float) ? Array::Type::float32
                                                                             : Array::Type::float64;
    all.push_back({buffer.name,
                   {},
                   {},
                   type,
                   buffer.unit,
                   buffer.is_input,
                   buffer.is_output,
                   buffer.is_fields});
    for (const int dimension :
         buffer.is_fields ? problem.file_dimensions(index) : buffer.dimensions) {
      all.back().dimensions.push_back(problem.dimensions[dimension].name);
      all.back().shape.push_back(dimension == buffer.split_dimension()
                                     ? problem.own_extent(index).points
                                     : problem.dimensions[dimension].size);
    }
  }
  return all;
}

bool Job::State::holds_array_of(int buffer) const {
  return run_ && planned_bindings_.contains(buffer) && !let_go_.contains(buffer);
}

void Job::State::bind(const std::string& name, const Array& array, Residence residence) {
  const int buffer = graph_.buffer_named(name);
  BoundArray bound{{graph_, buffer, array}, residence == Residence::resident, binds_++};
  refuse_overlap(bindings_, buffer, bound.array);
  wait();
  if (bindings_.contains(buffer)) let_go(buffer);
  bindings_.emplace(buffer, std::move(bound));
  has_new_arrays_ = true;
}

void Job::State::unbind(const std::string& name) {
  const int buffer = graph_.buffer_named(name);
  if (!bindings_.contains(buffer)) throw InputError("'{}' is not bound", name);
  wait();
  let_go(buffer);
  unbound_.insert(buffer);
}

void Job::State::let_go(int buffer) {
  if (holds_array_of(buffer)) {
    run_->acquire(buffer, Access::read);
    run_->let_go(buffer);
  }
  let_go_.insert(buffer);
  bindings_.erase(buffer);
  has_new_arrays_ = true;
}

void Job::State::acquire(const std::string& name, Access access) {
  const int buffer = graph_.buffer_named(name);
  if (!bindings_.contains(buffer)) throw InputError("'{}' is not bound", name);
  wait();
  if (holds_array_of(buffer)) run_->acquire(buffer, access);
}

void Job::State::read(const std::string& name, const Array& array) {
  const int buffer = graph_.buffer_named(name);
  const HostArray target(graph_, buffer, array);
  if (target.is_read_only()) throw InputError("'{}': the array to read into is read-only", name);
  wait();
  // What the last run has left is worth more than a new plan.
  HostedRun& source =
      run_ && run_->has_run() && target.fits(run_->job().problem) ? *run_ : planned();
  const Problem& problem = source.job().problem;
  target.require_fit(problem);
  const auto bound = bindings_.find(buffer);
  if (bound != bindings_.end()) {
    acquire(name, Access::read);
    bound->second.array.require_fit(problem);
    refuse_overlap(bindings_, -1, target);
    return copy_points(bound->second.array.located(problem), target.located(problem),
                       source.engine().host_cpu(), source.host_stream());
  }
  const Buffer& declared = problem.buffers[buffer];
  if (planned_bindings_.contains(buffer)) throw InputError("'{}' has been unbound", name);
  if (!declared.is_input && !declared.is_output)
    throw InputError("'{}' is no output, nor an input that one needs; name it in 'outputs'", name);
  if (!declared.is_input && !source.has_run()) throw InputError("no run has written '{}'", name);
  refuse_overlap(bindings_, -1, target);
  source.read(buffer, target.located(problem));
}

void Job::State::use_stream(Stream stream) {
  wait();
  // A thread that has no GPU has no work on one.
  const std::optional<int> gpu = current_gpu();
  stream_ =
      gpu || stream != nullptr ? std::optional(HostStream{stream, gpu.value_or(0)}) : std::nullopt;
}

void Job::State::use_communicator(int handle) {
  if (ranks_ || plans_ > 0) throw InputError("a job takes one communicator, before its first plan");
  ranks_ = Ranks::of_host(handle);
  among_ranks_.rank = ranks_->own();
  among_ranks_.node_of_rank = ranks_->node_of_rank();
}

std::int64_t Job::State::own(const std::string& dimension, std::int64_t points) {
  if (!ranks_)
    throw InputError("'{}': a job needs a communicator before a rank can own points", dimension);
  if (plans_ > 0)
    throw InputError("'{}': the ranks' points stay as they were at the first plan", dimension);
  std::vector<std::int64_t> cuts{0};
  const auto found = std::ranges::find(graph_.dimensions, dimension, &Graph::Dimension::name);
  together([&] {
    if (found == graph_.dimensions.end())
      throw InputError("there is no dimension '{}'{}", dimension,
                       suggestion(dimension, names_of(graph_.dimensions)));
    std::set<std::string> last_ones;
    for (const Buffer& buffer : graph_.buffers)
      if ((buffer.is_input || buffer.is_output) && buffer.split_dimension() >= 0)
        last_ones.insert(graph_.dimensions[buffer.split_dimension()].name);
    if (!last_ones.contains(dimension))
      throw InputError("'{}' cannot be divided; a rank can own points of '{}'", dimension,
                       fmt::join(last_ones, "', '"));
    if (points < 1)
      throw InputError("'{}': a rank must own at least 1 point, not {}", dimension, points);
    for (const std::vector<double>& one : ranks_->share(std::vector{static_cast<double>(points)}))
      cuts.push_back(cuts.back() + std::llround(one.front()));
  });
  among_ranks_.cuts[static_cast<int>(found - graph_.dimensions.begin())] = cuts;
  return cuts[ranks_->own()];
}

void Job::State::together(const std::function<void()>& work) {
  ranks_ ? ranks_->together(work) : work();
}

bool Job::State::holds_on_any_rank(bool truth) {
  return ranks_ ? ranks_->sum({truth ? 1.0 : 0.0}).front() > 0 : truth;
}

bool Job::State::has_arrays_like_the_plans() const {
  return std::ranges::equal(bindings_, planned_bindings_, [](const auto& a, const auto& b) {
    return a.first == b.first && a.second.is_resident == b.second.is_resident &&
           a.second.array.is_like(b.second.array);
  });
}

void Job::State::require_arrays(const Problem& problem) const {
  std::vector<std::string> missing;
  for (int index = 0; index < std::ssize(problem.buffers); ++index)
    if (const Buffer& buffer = problem.buffers[index];
        (buffer.is_input || buffer.is_output) && !bindings_.contains(index)) {
      if (unbound_.contains(index) && options_.has_source())
        throw InputError("'{}' is not bound any more; bind an array, or fill the job", buffer.name);
      missing.push_back("'" + buffer.name + "'");
    }
  if (!missing.empty() && !options_.has_source())
    throw InputError(
        "{}: {} {} not bound; with the option 'input' or 'standard-case' the job would keep "
        "what is unbound itself, and 'outputs' names fewer",
        problem.name, fmt::join(missing, ", "), missing.size() > 1 ? "are" : "is");
}

HostedRun& Job::State::planned() {
  if (!ranks_ && is_planned()) return *run_;
  wait();
  if (!holds_on_any_rank(!is_planned())) return *run_;
  try {
    together([this] {
      bool stands = !holds_on_any_rank(!run_ || has_new_options_ || !has_arrays_like_the_plans());
      if (stands && holds_on_any_rank(has_new_parameters_)) {
        const std::scoped_lock lock(setup_mutex());
        stands = !holds_on_any_rank(!run_->take_arguments(
            problem_of(*draft(planned_copies_)), *loaded_->catalog, loaded_->job.planning));
      }
      if (stands)
        for (const int buffer : let_go_) run_->take_up(buffer);
      else
        setup_seconds_ = seconds_of([this] { make_plan(); });
    });
  } catch (...) {
    has_new_options_ |= ranks_ != nullptr;  // some may have a plan, but all must try again
    throw;
  }
  let_go_.clear();
  has_new_options_ = has_new_arrays_ = has_new_parameters_ = false;
  return *run_;
}

void Job::State::drop_plan() {
  if (!run_) return;
  const Problem& problem = run_->job().problem;
  for (int buffer = 0; buffer < std::ssize(graph_.buffers); ++buffer) {
    const Buffer& declared = problem.buffers[buffer];
    if (holds_array_of(buffer)) run_->acquire(buffer, Access::read);
    if (!planned_bindings_.contains(buffer) && !bindings_.contains(buffer) && declared.is_input)
      run_->read(buffer, keepsakes_.try_emplace(buffer, problem, buffer).first->second.located());
  }
  run_.reset();
}

// The arrays that tasks cannot work in after all, with the reasons.
std::map<int, std::string> Job::State::misfits_of(const PlannedJob& job,
                                                  const Tailoring& tailoring) const {
  std::map<int, std::string> misfits;
  for (const auto& [buffer, bound] : bindings_) {
    const Hosting::Binding& binding = tailoring.hosting.bindings.at(bound.array.name());
    const Buffer& declared = job.problem.buffers[buffer];
    const std::int64_t plans = job.plan.placement.layout(job.problem, buffer).width;
    if (binding.block_width > 0 && binding.block_width != plans)
      misfits[buffer] = fmt::format("{} blocks of {}, not {}",
                                    ranks_ ? "the ranks' points need" : "the saved plan has", plans,
                                    binding.block_width);
    if (!binding.lender.empty() && (declared.ghosts > 0 || declared.is_gathered))
      misfits[buffer] = "it has no room for other ranks' points";
  }
  return misfits;
}

void Job::State::make_plan() {
  const std::scoped_lock lock(setup_mutex());
  std::unique_ptr<Draft> current = draft();
  const Problem problem = problem_of(*current);
  require_fit(problem, bindings_, current->tailoring);
  require_arrays(problem);
  drop_plan();

  PlannedJob job(graph_, *loaded_->catalog, current->options);
  if (std::map<int, std::string> misfits = misfits_of(job, current->tailoring);
      holds_on_any_rank(!misfits.empty())) {
    current = draft(std::move(misfits));
    job = PlannedJob(graph_, *loaded_->catalog, current->options);
  }
  run_ = std::make_unique<HostedRun>(std::move(job), bindings_, stream_);
  planned_bindings_ = bindings_;
  planned_copies_ = current->tailoring.copied;
  let_go_.clear();
  try {
    std::set<int> unfilled;
    for (int buffer = 0; buffer < std::ssize(graph_.buffers); ++buffer) {
      if (!problem.buffers[buffer].is_input || bindings_.contains(buffer)) continue;
      const auto kept = keepsakes_.find(buffer);
      if (kept != keepsakes_.end() && kept->second.adapt_to(problem, buffer))
        run_->write(buffer, kept->second.located());
      else
        unfilled.insert(buffer);
    }
    fill_inputs(unfilled);
  } catch (...) {
    run_.reset();
    throw;
  }
  keepsakes_.clear();
  ++plans_;
  is_exiting();
  note_circumstances(current->tailoring);
}

void Job::State::note(const std::string& notice) {
  if (std::find(notices_.begin(), notices_.end(), notice) != notices_.end()) return;
  notices_.push_back(notice);
  if (!options_.is_quiet && among_ranks_.rank == 0) print_notices({notice});
}

void Job::State::note_circumstances(const Tailoring& tailoring) {
  const PlannedJob& job = run_->job();
  for (const std::string& notice : job.machine.notices) note(notice);
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const auto& [buffer, reason] : tailoring.copied)
    by_reason[reason].push_back(graph_.buffers[buffer].name);
  for (const auto& [reason, names] : by_reason)
    note(fmt::format("tasks work in a copy of '{}'{}, since {}", names.front(),
                     names.size() > 1 ? fmt::format(" (and of {} more)", names.size() - 1) : "",
                     reason));
  size_t cpus = 0;
  for (const DeviceInfo& device : job.platform.devices) cpus += device.cpus.size();
  const DeviceChoice& choice = options_.job.devices;
  if (!ranks_ && cpus == 1 && cpus_of_machine() > 1 && choice.cpus.empty() && choice.threads == 0)
    note(fmt::format(
        "this thread may use only CPU {} of {}, as OMP_PROC_BIND or mpirun leave it; the option "
        "'cpus' gives taskrun others",
        job.platform.devices.front().cpus.front(), cpus_of_machine()));
}

void Job::State::fill() {
  wait();
  unbound_.clear();
  const bool is_fresh = !run_ && keepsakes_.empty();
  const Problem& problem = planned().job().problem;
  std::set<int> inputs;
  for (int buffer = 0; buffer < std::ssize(graph_.buffers); ++buffer) {
    const auto bound = bindings_.find(buffer);
    if (!problem.buffers[buffer].is_input || (is_fresh && bound == bindings_.end())) continue;
    if (bound != bindings_.end() && bound->second.array.is_read_only())
      throw InputError("'{}' is read-only, so it cannot be filled", bound->second.array.name());
    inputs.insert(buffer);
  }
  fill_inputs(inputs);
}

void Job::State::fill_inputs(const std::set<int>& buffers) {
  if (buffers.empty()) return;
  const std::scoped_lock lock(setup_mutex());
  Problem alone = inputs_alone(problem_of(*draft()), buffers);
  if (loaded_->inputs) {
    require_datasets(graph_, alone.buffers, *loaded_->inputs);
    loaded_->inputs->check(alone);
  } else {
    check_standard_case(alone);
  }
  Platform host{{run_->job().platform.devices.front()}, run_->job().platform.host_bytes};
  host.devices.front().takes_tasks = true;
  if (ranks_) take_division(run_->job().problem, alone);
  const Decision filling = decide(std::move(alone), *loaded_->catalog, host, {});
  Execution source(filling.problem, filling.platform, filling.plan, run_->engine(), false);
  loaded_->fill(source);
  for (const int buffer : buffers) {
    const Located values{source.read(buffer).alone()};
    const auto bound = bindings_.find(buffer);
    if (bound == bindings_.end()) {
      run_->write(buffer, values);
      continue;
    }
    run_->acquire(buffer, Access::write);
    copy_points(values, bound->second.array.located(filling.problem), run_->engine().host_cpu(),
                run_->host_stream());
  }
}

void Job::State::save_plan(const std::string& path) {
  const PlannedJob& job = awaited().planned().job();
  if (ranks_) throw InputError("{}: a saved plan is for one process", path);
  if (job.plan.placement.manner == Manner::dynamic)
    throw InputError("{}: the policy '{}' decides while it runs, so it has no plan to save", path,
                     job.policy);
  refuse_overwriting(path, loaded_->paths());
  AtomicFile(path).replace_with(plan_text(job, format_of(path, "plan")));
}

}  // namespace taskrun
