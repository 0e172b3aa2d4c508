#include "scheduler/simulator.hpp"

#include <numeric>

#include "scheduler/interference.hpp"
#include "scheduler/itinerary.hpp"

namespace taskrun {
namespace {

constexpr std::int64_t warming_iterations = 3;
constexpr std::int64_t longest_period = 12;
constexpr int deepest_warming = 3;  // past this, the passes of nested loops would multiply

std::int64_t period_of(const Loop& loop) {
  std::int64_t period = 2;
  for (const std::vector<int>& rotation : loop.rotations)
    if (const std::int64_t both = std::lcm(period, std::ssize(rotation)); both <= longest_period)
      period = both;
  return period;
}

class Simulation {
 public:
  Simulation(const Problem& problem, const Platform& platform, const Plan& plan,
             std::vector<Event>* events, bool every_iteration, Interference& interference)
      : problem_(problem),
        platform_(platform),
        plan_(plan),
        events_(events),
        every_iteration_(every_iteration),
        interference_(interference),
        rotations_(problem),
        naming_(rotations_.initial()),
        itinerary_(problem, platform, plan, rotations_, true),
        sink_([this](const Errand& errand) { time(errand); }),
        stride_(first_arrival + platform.devices.size()),
        state_{Clocks(platform, plan.placement.roster),
               std::vector<double>(itinerary_.parts() * stride_ + itinerary_.tokens()),
               std::vector<DeviceTotals>(platform.devices.size())} {}

  Prediction run() && {
    itinerary_.settle_inputs(naming_, [](const Errand&) {});
    pass(plan_.steps, 0);
    itinerary_.collect_outputs(naming_, sink_);

    Prediction prediction{{state_.end, state_.end * idle_watts(platform_)},
                          std::move(state_.totals),
                          std::move(state_.fpga_stages),
                          state_.exchanged};
    prediction.joules += state_.exchanged.joules;
    for (size_t index = 0; index < platform_.devices.size(); ++index) {
      const DeviceTotals& totals = prediction.devices[index];
      prediction.joules +=
          totals.joules + totals.busy_seconds * platform_.devices[index].driver_watts;
    }
    return prediction;
  }

 private:
  // The times kept for each part: these two, and when it reached each memory.
  enum : size_t { written, last_read, first_arrival };

  struct State {
    Clocks clocks;
    std::vector<double> times;  // of the parts, then of the tokens
    std::vector<DeviceTotals> totals;
    double end = 0;
    std::map<std::pair<int, int>, StageTotals> fpga_stages{};
    Estimate exchanged{};
  };

  void pass(const std::vector<PlanStep>& steps, int depth) {
    for (const PlanStep& step : steps) {
      if (step.stage < 0) {
        loop(step, depth);
        continue;
      }
      enter(step.stage);
      itinerary_.visit_stage(step.stage, naming_, sink_);
      rotations_.pass(naming_, plan_.stages[step.stage].steps);
    }
  }

  // An FPGA's copies count for its latest stage.
  void enter(int stage) {
    const std::vector<Segment>& segments = plan_.stages[stage].segments;
    for (const auto& entry : plan_.designs) {
      const int device = entry.first;
      if (std::none_of(segments.begin(), segments.end(),
                       [device](const Segment& segment) { return segment.device == device; }))
        continue;
      ++state_.fpga_stages[{stage, device}].passes;
      latest_stages_[device] = stage;
    }
  }

  void iterate(const PlanStep& step, std::int64_t count, int depth) {
    const Loop& loop = problem_.loops[step.loop];
    for (std::int64_t iteration = 0; iteration < count; ++iteration) {
      pass(step.body, depth + 1);
      if (loop.until >= 0) {  // nothing more is submitted until the host has seen the scalar
        itinerary_.take_on_host(loop.until, Access::read, naming_, sink_);
        for (double& time : state_.clocks.times) time = std::max(time, state_.end);
      }
      rotations_.rotate(naming_, loop);
    }
  }

  void loop(const PlanStep& step, int depth) {
    const Loop& loop = problem_.loops[step.loop];
    const std::int64_t warming = depth < deepest_warming ? warming_iterations : 0;
    const std::int64_t period = depth < deepest_warming ? period_of(loop) : 1;
    const std::int64_t skipped = (loop.count - warming) / period - 1;  // whole periods
    if (every_iteration_ || skipped < 1) return iterate(step, loop.count, depth);

    Naming final_naming = naming_;
    rotations_.pass(final_naming, loop);
    iterate(step, loop.count - (skipped + 1) * period, depth);
    const State before = state_;
    iterate(step, period, depth);
    repeat_since(before, static_cast<double>(skipped));
    naming_ = final_naming;
  }

  // Everything goes on at the pace of the last period. Devices that share no data keep their own.
  void repeat_since(const State& before, double times) {
    const Clocks sampled = state_.clocks;
    const double sampled_end = state_.end;
    double slowest = 0;
    for (size_t i = 0; i < before.clocks.times.size(); ++i)
      slowest = std::max(slowest, sampled.times[i] - before.clocks.times[i]);
    const auto advance = [&](std::vector<double>& now, const std::vector<double>& then) {
      for (size_t i = 0; i < now.size(); ++i) {
        now[i] += times * std::min(now[i] - then[i], slowest);
        state_.end = std::max(state_.end, now[i]);
      }
    };
    advance(state_.clocks.times, before.clocks.times);
    advance(state_.times, before.times);

    const auto grow = [times](double& now, double then) {
      const double more = times * (now - then);
      now += more;
      return more;
    };
    for (double Estimate::*figure : {&Estimate::seconds, &Estimate::joules, &Estimate::bytes})
      grow(state_.exchanged.*figure, before.exchanged.*figure);
    for (auto& [key, now] : state_.fpga_stages) {
      const StageTotals then =
          before.fpga_stages.contains(key) ? before.fpga_stages.at(key) : StageTotals();
      grow(now.passes, then.passes);
      grow(now.link_seconds, then.link_seconds);
    }
    for (int device = 0; device < std::ssize(platform_.devices); ++device) {
      DeviceTotals& now = state_.totals[device];
      const DeviceTotals& then = before.totals[device];
      grow(now.memory_bytes, then.memory_bytes);
      const double busy = grow(now.busy_seconds, then.busy_seconds);
      const double joules =
          grow(now.joules, then.joules) + busy * platform_.devices[device].driver_watts;
      if (busy > 0)
        record({.kind = Event::Kind::run,
                .device = device,
                .start = sampled.free_at(device),
                .end = state_.clocks.free_at(device),
                .joules = joules,
                .is_summary = true});
      for (const Direction direction : {inward, outward}) {
        grow(now.traffic[direction].seconds, then.traffic[direction].seconds);
        grow(now.traffic[direction].copies, then.traffic[direction].copies);
        if (const double bytes = grow(now.traffic[direction].bytes, then.traffic[direction].bytes);
            bytes > 0)
          record({.kind = Event::Kind::move,
                  .device = device,
                  .direction = direction,
                  .start = sampled_end,
                  .end = state_.end,
                  .bytes = bytes,
                  .is_summary = true});
      }
    }
  }

  double* times_of(const Claim& claim) { return &state_.times[itinerary_.number(claim) * stride_]; }
  double& token_time(int token) { return state_.times[itinerary_.parts() * stride_ + token]; }

  // StarPU's rules: a reader follows the last writer, and a writer follows all before it.
  void time(const Errand& errand) {
    const bool moves = errand.kind == Errand::Kind::move;
    const int own = memory_of(platform_, errand.device);
    const int source = moves && errand.direction == inward ? host_memory : own;
    const int target = moves && errand.direction == outward ? host_memory : own;
    double ready = 0;
    for (const int token : errand.tokens)
      if (token != Errand::no_token) ready = std::max(ready, token_time(token));
    for (const Claim& claim : errand.claims) {
      const double* const part = times_of(claim);
      ready = std::max(ready, part[written]);
      if (claim.access != Access::read) ready = std::max(ready, part[last_read]);
      if (claim.access != Access::write) ready = std::max(ready, part[first_arrival + source]);
    }

    const double end = errand.kind == Errand::Kind::hold ? ready
                       : moves                           ? move(errand, ready)
                                                         : run(errand, ready);
    state_.end = std::max(state_.end, end);
    for (const int token : errand.tokens)
      if (token != Errand::no_token) token_time(token) = end;
    for (const Claim& claim : errand.claims) {
      double* const part = times_of(claim);
      part[last_read] = std::max(part[last_read], end);
      if (claim.access != Access::read) part[written] = end;
      if (moves) part[first_arrival + target] = end;
    }
  }

  double run(const Errand& errand, double ready) {
    const DeviceInfo& device = platform_.devices[errand.device];
    Estimate work = plan_.stages[errand.stage].segments[errand.segment].estimate;
    if (plan_.stages[errand.stage].exchanges(problem_)) return exchange(errand, ready, work);
    if (!device.own_memory)
      work = {work.seconds * interference_.cpu_slowdown(),
              work.joules * interference_.cpu_slowdown(), work.bytes};
    const Span span =
        state_.clocks.run(errand.device, ready, work.seconds + device.segment_seconds);
    DeviceTotals& totals = state_.totals[errand.device];
    totals.busy_seconds += work.seconds;
    totals.memory_bytes += work.bytes;
    totals.joules += work.joules;
    record({.kind = Event::Kind::run,
            .device = errand.device,
            .start = span.start,
            .end = span.end,
            .joules = work.joules + work.seconds * device.driver_watts,
            .stage = errand.stage,
            .segment = errand.segment});
    return span.end;
  }

  // As if the other ranks were ready at the same time.
  double exchange(const Errand& errand, double ready, const Estimate& cost) {
    state_.exchanged.add(cost, 1);
    record({.kind = Event::Kind::exchange,
            .device = errand.device,
            .start = ready,
            .end = ready + cost.seconds,
            .joules = cost.joules,
            .bytes = cost.bytes,
            .stage = errand.stage,
            .segment = 0});
    return ready + cost.seconds;
  }

  double move(const Errand& errand, double ready) {
    const int index = platform_.devices[errand.device].link;
    const Link& link = platform_.links[index];
    const auto copies = static_cast<double>(errand.claims.size());
    const Span span =
        state_.clocks.move(index, errand.direction, ready,
                           interference_.link_slowdown(index, errand.direction) *
                               copy_seconds(link, errand.direction, errand.bytes, copies));
    DeviceTotals& totals = state_.totals[errand.device];
    interference_.note_move(index, errand.direction, span);
    DeviceTotals::Traffic& traffic = totals.traffic[errand.direction];
    traffic.seconds += span.end - span.start;
    if (const auto stage = latest_stages_.find(errand.device); stage != latest_stages_.end())
      state_.fpga_stages[{stage->second, errand.device}].link_seconds += span.end - span.start;
    traffic.bytes += errand.bytes;
    traffic.copies += copies;
    totals.joules += errand.bytes * link.joules_per_byte;
    if (events_ != nullptr)
      record({.kind = Event::Kind::move,
              .device = errand.device,
              .direction = errand.direction,
              .start = span.start,
              .end = span.end,
              .joules = errand.bytes * link.joules_per_byte,
              .bytes = errand.bytes,
              .parts = errand.claims});
    return span.end;
  }

  void record(Event event) {
    if (events_ != nullptr) events_->push_back(std::move(event));
  }

  const Problem& problem_;
  const Platform& platform_;
  const Plan& plan_;
  std::vector<Event>* events_;
  bool every_iteration_;
  Interference& interference_;
  Rotations rotations_;
  Naming naming_;
  Itinerary itinerary_;
  Itinerary::Sink sink_;
  size_t stride_;
  State state_;
  std::map<int, int> latest_stages_;  // by FPGA
};

}  // namespace

Prediction simulate(const Problem& problem, const Platform& platform, const Plan& plan,
                    std::vector<Event>* events, bool every_iteration) {
  // Each pass shows who works at the same time, and the next slows them down accordingly.
  constexpr int most_passes = 4;
  Interference interference(platform);
  for (int pass = 1;; ++pass) {
    if (events != nullptr) events->clear();
    Prediction prediction =
        Simulation(problem, platform, plan, events, every_iteration, interference).run();
    if (pass == most_passes || !interference.settle(prediction)) return prediction;
  }
}

std::vector<PowerStep> power_over_time(const Platform& platform, const std::vector<Event>& events) {
  std::map<double, double> changes{{0, idle_watts(platform)}};
  for (const Event& event : events) {
    if (event.end <= event.start) continue;
    changes[event.start] += event.joules / (event.end - event.start);
    changes[event.end] -= event.joules / (event.end - event.start);
  }
  std::vector<PowerStep> steps;
  steps.reserve(changes.size());
  double watts = 0;
  for (const auto& [from, change] : changes) steps.push_back({from, watts += change});
  return steps;
}

// Summaries of later iterations are means, which overlap the last events in full.
double peak_watts(const Platform& platform, const std::vector<Event>& events) {
  std::vector<Event> single = events;
  std::erase_if(single, [](const Event& event) { return event.is_summary; });
  double watts = 0;
  for (const PowerStep& step : power_over_time(platform, single))
    watts = std::max(watts, step.watts);
  return watts;
}

}  // namespace taskrun
