// The functions of taskrun.hpp, each of which crosses the boundary.
#include "interfaces/cpp/boundary.hpp"
#include "interfaces/cpp/job_state.hpp"
#include "runtime/registry.hpp"
#include "scheduler/ranks/curve.hpp"

namespace taskrun {
namespace {

// A lock would hang a callback that calls its own job.
class Turn {
 public:
  explicit Turn(Job::State& state) : state_(state) {
    if (state.is_in_a_call.exchange(true))
      throw InputError("the job is in another call, of another thread or around this one");
  }
  ~Turn() { state_.is_in_a_call = false; }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 private:
  Job::State& state_;
};

template <class Action>
auto enter(Job& job, const Action& action) {
  Job::State& state = state_of(job);
  return across_boundary([&] {
    const Turn turn(state);
    return std::invoke(action, state);
  });
}

// Never freed, but within reach of a leak checker.
void leave_to_the_system(std::unique_ptr<Job::State> state) {
  static auto* const left = new std::vector<std::unique_ptr<Job::State>>;
  left->push_back(std::move(state));
}

void retire(std::unique_ptr<Job::State> state) noexcept {
  if (!state) return;
  const DefaultFloatingPoint mode;
  const GpuContextKeeper context;
  try {
    state->progress = nullptr;
    state->wait();
  } catch (...) {  // the host has not asked
  }
  const std::scoped_lock lock(setup_mutex());
  if (is_exiting()) leave_to_the_system(std::move(state));
  state.reset();
}

}  // namespace

Job::State& state_of(Job& job) {
  if (!job.state_) throw Error(Error::Kind::bad_input, "the job has been moved from");
  return *job.state_;
}

Job::Job(const GraphSource& graph, const Settings& options)
    : state_(across_boundary([&] {
        const std::scoped_lock lock(setup_mutex());
        return std::make_unique<State>(graph, options);
      })) {}

Job::~Job() { retire(std::move(state_)); }

Job::Job(Job&&) noexcept = default;

Job& Job::operator=(Job&& other) noexcept {
  retire(std::exchange(state_, std::move(other.state_)));
  return *this;
}

void Job::option(const std::string& name, const Value& value) {
  enter(*this, [&](State& state) { state.option(name, value); });
}

void Job::set(const std::string& name, double value) {
  enter(*this, [&](State& state) { state.set(name, value); });
}

void Job::set_text(const std::string& name, const std::string& text) {
  enter(*this, [&](State& state) { state.set(name, text); });
}

double Job::get(const std::string& name) {
  return enter(*this, [&](State& state) { return state.get(name); });
}

std::vector<BufferInfo> Job::buffers() { return enter(*this, &State::buffers); }

void Job::bind(const std::string& buffer, const Array& array, Residence residence) {
  enter(*this, [&](State& state) { state.bind(buffer, array, residence); });
}

void Job::unbind(const std::string& buffer) {
  enter(*this, [&](State& state) { state.unbind(buffer); });
}

void Job::acquire(const std::string& buffer, Intent intent) {
  enter(*this, [&](State& state) { state.acquire(buffer, access_of(intent)); });
}

void Job::read(const std::string& buffer, const Array& array) {
  enter(*this, [&](State& state) { state.read(buffer, array); });
}

void Job::fill() { enter(*this, &State::fill); }

void Job::use_stream(void* stream) {
  enter(*this, [&](State& state) { state.use_stream(stream); });
}

void Job::use_communicator(int handle) {
  enter(*this, [&](State& state) { state.use_communicator(handle); });
}

std::int64_t Job::own(const std::string& dimension, std::int64_t points) {
  return enter(*this, [&](State& state) { return state.own(dimension, points); });
}

void Job::plan() {
  enter(*this, [](State& state) { state.planned(); });
}

void Job::save_plan(const std::string& path) {
  enter(*this, [&](State& state) { state.save_plan(path); });
}

void Job::run() { enter(*this, &State::run); }

void Job::start() { enter(*this, &State::start); }

void Job::wait() { enter(*this, &State::wait); }

RunReport Job::report() { return enter(*this, &State::report); }

void Job::save_report(const std::string& path) {
  enter(*this, [&](State& state) { state.save_report(path); });
}

RunReport simulate(const GraphSource& graph, const Settings& parameters, const Settings& options) {
  return across_boundary([&] {
    const std::scoped_lock lock(setup_mutex());
    const LoadedGraph loaded(simulation_options(graph, parameters, options));
    require_static_policy(*loaded.job.planning.policy);
    const PlannedJob job = loaded.plan(loaded.job);
    const Report predicted = predicted_report(job.problem, job.platform, job.plan);
    return public_report({job, predicted, predicted}, 0, 1, job.machine.notices);
  });
}

void add_plugin(const std::string& path) {
  across_boundary([&] { load_plugin(path); });
}

void curve_order(std::span<const double> coordinates, int axes, std::span<std::int64_t> order) {
  across_boundary([&] { order_along_curve({coordinates, axes}, order); });
}

void partition(std::span<const double> coordinates, int axes, std::span<const double> weights,
               std::span<const double> shares, std::span<std::int32_t> parts) {
  across_boundary([&] { partition_along_curve({coordinates, axes, weights}, shares, parts); });
}

const char* version() { return TASKRUN_VERSION; }

}  // namespace taskrun
