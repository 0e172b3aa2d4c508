#include "runtime/calibration/probe.hpp"

#include <cmath>
#include <future>
#include <thread>

#include "scheduler/audit.hpp"
#include "scheduler/teams.hpp"

namespace taskrun {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

Plan plan_on(const Problem& problem, const Platform& platform, int device, std::int64_t block_width,
             const std::vector<int>& variants) {
  const Goal goal{.tolerance = INFINITY};
  const PlacementOptions options{.block_width = block_width, .tiles = 1, .resident = true};
  const Roster everyone;
  const Brief brief{problem, platform, goal, options, everyone};
  Placement placement = place_on({{{device}}}, brief, Usage(problem));
  placement.streams.assign(placement.streams.size(), false);
  placement.forms_chains = false;
  for (int task = 0; task < std::ssize(variants); ++task)
    if (variants[task] != described_variant) placement.variants[{task, device}] = variants[task];
  Plan plan = make_plan(problem, platform, std::move(placement));
  audit(problem, platform, plan, goal);
  return plan;
}

// A counter moves in steps, so each end of the interval is put on one.
std::optional<double> joules_to_next_step(Meter& meter) {
  const std::optional<double> so_far = meter.read();
  for (const auto give_up = Clock::now() + 300ms; so_far && Clock::now() < give_up;
       std::this_thread::sleep_for(1ms))
    if (const std::optional<double> step = meter.read(); step != 0)
      return step ? std::optional(*so_far + *step) : std::nullopt;
  return std::nullopt;
}

}  // namespace

std::optional<double> watts_under(Meter& meter, const std::function<void()>& load) {
  std::future<std::optional<double>> watts =
      std::async(std::launch::async, [&meter]() -> std::optional<double> {
        std::this_thread::sleep_for(250ms);
        if (!joules_to_next_step(meter)) return std::nullopt;
        std::optional<double> joules;
        const double seconds = seconds_of([&] {
          std::this_thread::sleep_for(650ms);
          joules = joules_to_next_step(meter);
        });
        return joules ? std::optional(*joules / seconds) : std::nullopt;
      });
  while (watts.wait_for(0s) != std::future_status::ready) load();
  return watts.get();
}

Probe::Probe(Problem problem, const Platform& platform, Engine& engine, int device,
             std::int64_t block_width, const std::vector<int>& variants,
             const std::function<void(Execution&)>& fill)
    : problem_(std::move(problem)),
      platform_(platform),
      device_(device),
      plan_(plan_on(problem_, platform, device, block_width, variants)),
      execution_(problem_, platform, plan_, engine, false) {
  fill(execution_);
  execution_.run();
}

BoundTask Probe::bind(int task, std::int64_t blocks) const {
  BoundTask bound = execution_.bind(task, device_);
  const double share = static_cast<double>(blocks) / static_cast<double>(bound.blocks.size());
  bound.blocks = {0, blocks};
  bound.cost = {bound.cost.flops * share, bound.cost.bytes * share,
                std::max(bound.cost.parallelism * share, 1.0)};
  return bound;
}

std::function<double()> Probe::batch(int task, std::int64_t blocks, double least_seconds) {
  constexpr double most_launches = 500;
  const BoundTask bound = bind(task, blocks);
  const double guess = nominal_seconds(bound.cost, platform_.devices[device_]);
  const std::vector<BoundTask> launches(
      static_cast<size_t>(std::clamp(1e-3 / guess, 1.0, most_launches)), bound);

  Engine& engine = execution_.engine();
  const std::shared_ptr<Replay> replay = engine.device(device_).record(launches);
  const auto run = [this, &engine, replay, any_data = bound.data.front()](std::int64_t times) {
    const Engine::Awake awake(engine);
    double seconds = 0;
    engine.submit(device_, {}, [&](int, Stream stream) {
      seconds = seconds_of([&] {
        replay->run(times, stream);
        std::byte room{};
        engine.device(device_).copy_to_host(&room, any_data, 1,
                                            stream);  // this waits for the device
      });
    });
    engine.wait_for_all();
    engine.rethrow_failure();
    return seconds;
  };
  const auto times = static_cast<std::int64_t>(std::ceil(least_seconds / run(1)));
  return [run, times, count = static_cast<double>(launches.size())] {
    return run(times) / static_cast<double>(times) / count;
  };
}

double Probe::seconds(int task, std::int64_t blocks) {
  const Engine::Awake awake(execution_.engine());
  const std::function<double()> measure = batch(task, blocks, 3e-3);
  std::array seconds{measure(), measure(), measure()};
  std::sort(seconds.begin(), seconds.end());
  return seconds[2] < 1.03 * seconds[0] ? seconds[1] : median_of(5, measure);
}

std::optional<double> Probe::watts(int task, std::int64_t blocks, Meter& meter) {
  const Engine::Awake awake(execution_.engine());
  return watts_under(meter, batch(task, blocks, 40e-3));
}

double Probe::waking_seconds(int task, std::int64_t blocks) {
  Engine& engine = execution_.engine();
  const std::unique_ptr<Replay> replay =
      engine.device(device_).record(std::vector{bind(task, blocks)});
  const double cold = median_of(15, [&] {
    std::this_thread::sleep_for(2ms);
    const Engine::Awake awake(engine);
    return seconds_of([&] {
      engine.submit(device_, {}, [&](int, Stream stream) { replay->run(1, stream); });
      engine.wait_for_all();
    });
  });
  return cold - seconds(task, blocks);
}

}  // namespace taskrun
