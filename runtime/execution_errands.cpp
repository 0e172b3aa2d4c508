// How an execution hands each kind of errand to the engine.
#include <algorithm>

#include "runtime/convergence.hpp"
#include "runtime/execution.hpp"
#include "runtime/ranks/pieces.hpp"
#include "runtime/ranks/ranks.hpp"
#include "scheduler/stages.hpp"

namespace taskrun {
namespace {

// Enough to keep every device and link busy, and few enough that a long loop takes no memory.
constexpr size_t most_pending = 512;

}  // namespace

void Execution::submit_move(const Errand& errand) {
  const auto event = std::make_shared<Event>(Event{.kind = Event::Kind::move,
                                                   .device = errand.device,
                                                   .direction = errand.direction,
                                                   .bytes = errand.bytes});
  engine().submit_to_memory(
      errand.direction == inward ? errand.device : host_memory, claims(errand),
      [this, event](int) { event->start = recorder_.now(); },
      [this, event, copies = std::ssize(errand.claims)](int) {
        recorder_.add_move(*event, copies);
      });
}

void Execution::submit_exchange(const Errand& errand) {
  const Stage& stage = plan().stages[errand.stage];
  const Estimate& cost = stage.segments.front().estimate;
  const auto event = std::make_shared<Event>(Event{.kind = Event::Kind::exchange,
                                                   .device = 0,
                                                   .joules = cost.joules,
                                                   .bytes = cost.bytes,
                                                   .stage = errand.stage,
                                                   .segment = 0});
  const Task& task = *stage.chore(problem());
  exchanger_.submit(
      task, naming_, claims(errand), [this, event](int) { event->start = recorder_.now(); },
      [this, event, messages = exchanger_.messages_sent_by(task)](int) {
        recorder_.add_exchange(*event, messages);
      });
  wait_until_pending(most_pending);
}

void Execution::submit_segment(const Errand& errand) {
  const Stage& stage = plan().stages[errand.stage];
  const Segment& segment = stage.segments[errand.segment];
  Script& script = scripts_[errand.stage][errand.segment].at(segment.device);
  const auto on_same_device = [&](const Segment& other) { return other.device == segment.device; };
  // A task counts once for each device that works on it, however many tiles it has there.
  const bool counts =
      &*std::find_if(stage.segments.begin(), stage.segments.end(), on_same_device) == &segment;

  const auto cursor = std::make_shared<Script::Cursor>(script, naming_);
  const double pieces =
      std::min(std::ceil(segment.estimate.seconds / piece_seconds), script.replays());
  Engine::Claims taken = claims(errand);
  for (std::int64_t number = 1;; ++number) {
    // A loop that may go on for longer than was expected must stay open to being stopped.
    const bool is_last = engine().has_failed() ||
                         (static_cast<double>(number) >= pieces && !may_overrun_[errand.stage]);
    const double quota =
        is_last ? std::numeric_limits<double>::infinity() : stage_tasks_[errand.stage] / pieces;
    submit_piece(
        errand, taken,
        [&script, cursor, quota](Stream stream) { return script.run(*cursor, quota, stream); },
        counts);
    wait_until_pending(stage.converges ? 0 : most_pending);
    if (is_last || (stage.converges && cursor->finished())) break;
    for (Engine::Use& use : taken.data)
      if (use.access == Access::write) use.access = Access::read_write;
  }
  if (stage.converges) naming_ = cursor->naming;
}

void Execution::submit_record(const Errand& errand) {
  const Stage& stage = plan().stages[errand.stage];
  const Segment& segment = stage.segments[errand.segment];
  const Task& task = problem().tasks[stage.steps.front().index];
  const int dimension = problem().buffers[task.buffers.front()].split_dimension();
  const std::int64_t record = (records_[dimension] += errand.segment == 0 ? 1 : 0) - 1;
  if (problem().ranks() > 1) {
    wait_until_pending(0);
    for (const int buffer : task.buffers)
      if (!engine().has_failed())
        pass_to_first_rank(*this, buffer, Collector::all_blocks, [&](const HostView& view) {
          if (launch_.scribe) launch_.scribe(record, buffer, view);
        });
    return;
  }
  std::vector<HostView> views;
  views.reserve(task.buffers.size());
  for (const int buffer : task.buffers)
    views.emplace_back(home_view(buffer)).blocks =
        segment.blocks(plan().placement.tiling(dimension));
  submit_piece(
      errand, claims(errand),
      [this, &task, record, views](Stream) {
        for (size_t i = 0; launch_.scribe && i < views.size(); ++i)
          launch_.scribe(record, task.buffers[i], views[i]);
        return 1;
      },
      errand.segment == 0);
  wait_until_pending(most_pending);
}

void Execution::submit_piece(const Errand& errand, const Engine::Claims& claims,
                             std::function<double(Stream)> work, bool counts_tasks) {
  const Stage& stage = plan().stages[errand.stage];
  const auto piece =
      std::make_shared<Recorder::Piece>(Recorder::Piece{errand.stage, errand.segment});
  auto timed = [this, piece, work = std::move(work)](int, Stream stream) {
    piece->start = recorder_.now();
    piece->tasks = work(stream);
  };
  const auto done = [this, piece, &stage, counts_tasks](int device) {
    tasks_done_ += piece->tasks / static_cast<double>(stage.segments.size());
    recorder_.add_piece(*piece, device, stage.segments[piece->segment].estimate, counts_tasks);
  };
  if (!is_direct_) return engine().submit(errand.device, claims, std::move(timed), done);
  timed(errand.device, launch_.stream);
  done(errand.device);
}

// Each tile counts as a task, as it does for StarPU.
void Execution::submit_to_starpu_policy(const Errand& errand) {
  const Stage& stage = plan().stages[errand.stage];
  const Segment& segment = stage.segments[errand.segment];
  const auto estimate_on = [this, &stage, &segment](int device) {
    return estimate_segment(problem(), workspace_.platform, plan().placement, stage, segment.tile,
                            device);
  };
  std::vector<Engine::Offer> offers;
  for (const int device : segment.candidates) {
    const Estimate estimate = estimate_on(device);
    offers.push_back({device,
                      estimate.seconds + workspace_.platform.devices[device].segment_seconds,
                      estimate.joules});
  }
  const auto piece =
      std::make_shared<Recorder::Piece>(Recorder::Piece{errand.stage, errand.segment});
  engine().submit_anywhere(
      std::move(offers), -errand.stage, claims(errand),
      [this, piece, naming = naming_](int device, Stream stream) {
        Script& script = scripts_[piece->stage][piece->segment].at(device);
        Script::Cursor cursor(script, naming);
        piece->start = recorder_.now();
        piece->tasks = script.run(cursor, std::numeric_limits<double>::infinity(), stream);
      },
      [this, piece, estimate_on, &stage](int device) {
        tasks_done_ += piece->tasks / static_cast<double>(stage.segments.size());
        recorder_.add_piece(*piece, device, estimate_on(device), true);
      });
  wait_until_pending(most_pending);
}

Engine::Claims Execution::claims(const Errand& errand) {
  Engine::Claims result;
  if (is_direct_) return result;
  for (size_t i = 0; i < errand.tokens.size(); ++i) {
    if (errand.tokens[i] == Errand::no_token) continue;
    Engine::Handle& token = tokens_[errand.tokens[i]];
    result.tokens[i] = token = token != nullptr ? token : workspace_.make_token();
  }
  result.data.reserve(errand.claims.size());
  for (const Claim& claim : errand.claims)
    result.data.push_back({workspace_.handles(claim.storage)[claim.part], claim.access});
  return result;
}

}  // namespace taskrun
