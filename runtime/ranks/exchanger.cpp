#include "runtime/ranks/exchanger.hpp"

#include "codelets/mesh/relayout.hpp"
#include "runtime/host_view.hpp"
#include "runtime/ranks/ranks.hpp"

namespace taskrun {

Exchanger::~Exchanger() {
  const Engine::Awake awake(workspace_.engine);
  for (const auto& entry : handles_) Engine::release(entry.second);
}

std::byte* Exchanger::origin(int buffer, const Naming& naming) const {
  return workspace_.address(workspace_.rotations.storage(naming, buffer), {.device = 0});
}

Engine::Handle Exchanger::handle_of(const Message& message, const Naming& naming) {
  std::byte* const start = origin(message.buffer, naming) + message.offset;
  Engine::Handle& handle = handles_[{start, message.bytes, message.rows}];
  if (handle == nullptr)
    handle = Engine::make_host_handle(start, message.bytes, message.rows,
                                      std::max(message.pitch, message.bytes));
  return handle;
}

// Between the box and the points; this rank's own fields go past the box.
Engine::Work Exchanger::turn(const Task& task, const Naming& naming) const {
  const Problem& problem = workspace_.problem;
  const Transposition ends(problem, task);
  const HostView at_points{origin(ends.points, naming), {}, ElementType::real, problem.precision};
  return [&problem, ends, at_points, &cpu = workspace_.engine.host_cpu(),
          box = origin(ends.box, naming), fields = origin(ends.fields, naming)](int, Stream) {
    const Extent all = problem.extent(ends.points);
    const BlockRange points = problem.own_points(ends.point_dimension);
    const BlockRange own = problem.own_points(ends.field_dimension);
    const auto levels = static_cast<int>(all.rows);
    at_points.visit([&]<class Real>(Real* nodes) {
      const auto move = [&](std::byte* other, std::int64_t start, std::int64_t pitch,
                            BlockRange rows, BlockRange some) {
        mesh::Relayout<Real>{{0, levels, levels, 0, static_cast<int>(pitch)},
                             ends.to_points,
                             reinterpret_cast<Real*>(other) + start,
                             nodes + points.first * levels,
                             static_cast<int>(some.first),
                             static_cast<int>(some.end),
                             static_cast<int>(rows.first),
                             static_cast<int>(rows.end)}
            .move_all();
      };
      cpu.parallel_for(points.size(), [&](std::int64_t first, std::int64_t end) {
        move(box, points.first * levels, points.size(), {0, own.first}, {first, end});
        move(fields, points.first, all.points, own, {first, end});
        move(box, points.first * levels, points.size(), {own.end, levels}, {first, end});
      });
    });
  };
}

const std::vector<Round>& Exchanger::rounds_for(const Task& task) {
  const auto [known, is_new] = rounds_.try_emplace(&task);
  if (is_new) known->second = rounds_of(workspace_.problem, workspace_.plan.placement, task);
  return known->second;
}

int Exchanger::messages_sent_by(const Task& task) {
  std::ptrdiff_t sent = 0;
  for (const Round& round : rounds_for(task))
    sent += std::ranges::count(round, true, &Message::is_sent);
  return static_cast<int>(sent);
}

void Exchanger::submit(const Task& task, const Naming& naming, const Engine::Claims& claims,
                       Engine::Notice begun, Engine::Notice ended) {
  Engine& engine = workspace_.engine;
  const std::vector<Round>& rounds = rounds_for(task);

  Engine::Claims all = claims;
  std::set<Engine::Handle> messages;
  for (const Round& round : rounds)
    for (const Message& message : round) messages.insert(handle_of(message, naming));
  for (Engine::Handle handle : messages) all.data.push_back({handle, Access::read_write});

  const bool transposes = task.codelet->duty == Duty::transpose;
  const bool packs = transposes && !Transposition(workspace_.problem, task).to_points;
  if (packs)
    engine.submit(0, all,
                  [begun = std::move(begun), work = turn(task, naming)](int device, Stream stream) {
                    begun(device);
                    work(device, stream);
                  });
  else
    engine.submit_to_memory(host_memory, all, {}, std::move(begun));
  // With the first claim, the old values have gone.
  for (Engine::Use& use : all.data)
    if (use.access == Access::write) use.access = Access::read_write;

  for (const Round& round : rounds) {
    for (const Message& message : round)
      engine.ranks()->post(handle_of(message, naming), message.peer, message.is_sent);
    if (&round != &rounds.back()) engine.submit_to_memory(host_memory, all);
  }
  if (transposes && !packs)
    engine.submit(0, all, turn(task, naming), std::move(ended));
  else
    engine.submit_to_memory(host_memory, all, {}, std::move(ended));
}

}  // namespace taskrun
