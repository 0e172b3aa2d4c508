// A segment's steps as replays on its device, with the loops around them.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "runtime/workspace.hpp"

namespace taskrun {

// A long segment runs as several StarPU tasks of about this length, so that it can be followed
// and stopped.
constexpr double piece_seconds = 0.1;

class Script {
  struct Node;

 public:
  // Where one run of the script stands.
  class Cursor {
   public:
    Cursor(Script& script, Naming start) : naming(std::move(start)), frames_{{&script.nodes_}} {}
    [[nodiscard]] bool finished() const { return frames_.empty(); }

    Naming naming;

   private:
    friend class Script;
    struct Frame {
      std::vector<Node>* nodes;
      const Loop* loop = nullptr;  // whose body this is
      std::int64_t iteration = 0;
      size_t node = 0;
      std::int64_t replays = 0;  // of that node, so far
    };
    std::vector<Frame> frames_;
  };

  Script(Workspace& workspace, const Stage& stage, int tile, int device);

  // Records ahead what a run from this naming needs.
  void rehearse(Naming naming) { rehearse(nodes_, naming); }

  // How many replays a run makes at most; it can pause only between them.
  [[nodiscard]] double replays() const { return replays_; }

  // Goes on until at least `quota` tasks have run, or to the end. Gives the number that ran.
  double run(Cursor& cursor, double quota, Stream stream);

 private:
  // With `body`, a loop. Otherwise `units`, recorded `passes` times with the loop's rotation after
  // each, and replayed `times`; if that is more than once, the passes restore the naming.
  struct Node {
    const Loop* loop = nullptr;
    std::vector<Node> body{};
    std::vector<int> units{};
    double tasks = 0;     // of the problem, in one pass
    BlockRange blocks{};  // empty: the segment's
    std::int64_t passes = 1;
    std::int64_t times = 1;
    std::map<Naming, std::unique_ptr<Replay>> replays{};
    // Then `times` is a guess, and the host hears of the loop after `burst` iterations at most.
    bool is_tested_on_device = false;
    std::int64_t burst = 1;
    std::map<Naming, std::unique_ptr<Iterator>> iterators{};

    [[nodiscard]] bool is_loop() const { return units.empty(); }
  };

  std::vector<Step> units_of(const std::vector<Step>& steps);
  std::vector<Node> compile(const std::vector<Step>& steps);
  bool unroll(const Loop& loop, std::vector<Node>& nodes);
  bool flatten(const std::vector<Step>& steps, Node& node);
  bool leave_to_device(const Loop& loop, std::vector<Node>& nodes);
  [[nodiscard]] double seconds_of(int unit) const;
  [[nodiscard]] bool needs_slices(int unit) const;
  void slice(int unit, std::vector<Node>& nodes) const;
  static double replays_in(const std::vector<Node>& nodes);
  [[nodiscard]] std::vector<BoundTask> bind(const Node& node, const Naming& naming) const;
  Replay& replay_of(Node& node, const Naming& naming);
  Iterator& iterator_of(Node& node, const Naming& naming);
  [[nodiscard]] const void* scalar_of(const Loop& loop, const Naming& naming) const;
  double iterate_on_device(Node& node, Cursor& cursor, Stream stream);
  void finish(const Node& node, Naming& naming) const;
  void rehearse(std::vector<Node>& nodes, Naming& naming);
  void end_iteration(Cursor& cursor, Stream stream) const;

  Workspace& workspace_;
  Segment segment_;
  Device& device_;
  double share_;  // of each task
  std::vector<Node> nodes_;
  double replays_ = 0;
};

}  // namespace taskrun
