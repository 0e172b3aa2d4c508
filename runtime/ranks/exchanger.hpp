// Hands the messages of exchanges to StarPU-MPI. Each has a handle of its own, over memory that
// belongs to the plan's parts; a task before and a task after them claim both.
#pragma once

#include "runtime/workspace.hpp"
#include "scheduler/ranks/messages.hpp"

namespace taskrun {

class Exchanger {
 public:
  explicit Exchanger(const Workspace& workspace) : workspace_(workspace) {}
  ~Exchanger();
  Exchanger(const Exchanger&) = delete;
  Exchanger& operator=(const Exchanger&) = delete;

  // `begun` and `ended` are told so.
  void submit(const Task& task, const Naming& naming, const Engine::Claims& claims,
              Engine::Notice begun, Engine::Notice ended);
  int messages_sent_by(const Task& task);

 private:
  const std::vector<Round>& rounds_for(const Task& task);
  [[nodiscard]] std::byte* origin(int buffer, const Naming& naming) const;
  Engine::Handle handle_of(const Message& message, const Naming& naming);
  [[nodiscard]] Engine::Work turn(const Task& task, const Naming& naming) const;

  const Workspace& workspace_;
  std::map<const Task*, std::vector<Round>> rounds_;
  std::map<std::tuple<std::byte*, std::int64_t, std::int64_t>, Engine::Handle> handles_;
};

}  // namespace taskrun
