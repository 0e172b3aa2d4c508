// The multigrid's set-up. It knows only a flat planet, so no data enter it.
#pragma once

#include <vector>

#include "codelets/gcr/cycle.hpp"
#include "devices/patterns/mesh_runners.hpp"
#include "graphs/codelet.hpp"

namespace taskrun::gcr {

struct Hierarchy {
  Hierarchy(const Call& call, int modes);

  std::vector<Operation> operations;  // the last is the store, whose weight the caller sets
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
