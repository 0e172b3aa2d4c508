// The multigrid's set-up. It knows only a flat planet, so no data enter it.
#pragma once

#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "codelets/gcr/cycle.hpp"
#include "devices/patterns/mesh_runners.hpp"
#include "graphs/codelet.hpp"

namespace taskrun::gcr {

// The two finest levels are tasks on the mesh, so that tiles and ranks can divide them: a row of a
// coarser level lies at a node of its aggregate. One task does all the others.
enum class Stage {
  load,
  first_smoothing,
  smoothing,
  defect,
  restriction,
  coarse,
  prolongation,
  store
};
constexpr int divided_levels = 2, smoothing_steps = 3;

// The rings beyond which a stage reads nothing of its port x.
int rings_of(Stage stage, int depth);

struct Hierarchy {
  Hierarchy(const Call& call, int modes);

  struct Key {
    Stage stage;
    int depth = 0, step = 0;

    bool operator<(const Key& other) const {
      return std::tie(stage, depth, step) < std::tie(other.stage, other.depth, other.step);
    }
  };
  struct Program {
    std::vector<Operation> operations;
    // By node, and after the last: the first row that lies there or later. Null: its own number.
    std::shared_ptr<const std::vector<int>> first_rows{};
    int reach = 0;  // in nodes
  };

  std::map<Key, Program> programs;  // the caller sets the store's weight
  std::vector<std::int64_t> starts;
  std::vector<int> columns;
  std::vector<double> entries, numbers;
};

// `entries` is the mean of a row.
template <Isa isa, class Real>
void operate_on_cpu(const Cycle<Real>& cycle, const Operation& operation, BlockRange rows,
                    int entries, Stream);
template <class Real>
void operate_on_cuda(const Cycle<Real>& cycle, const Operation& operation, BlockRange rows,
                     int entries, Stream stream);

void add_multigrid(Catalog& catalog);

}  // namespace taskrun::gcr
