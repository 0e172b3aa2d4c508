// The basic codelets on a CPU. Compiled once for each instruction set.
#include <algorithm>
#include <xsimd/xsimd.hpp>

#include "codelets/basic/elementwise.hpp"
#include "codelets/basic/reduction.hpp"
#include "codelets/basic/synthetic.hpp"
#include "devices/cpu/points_simd.hpp"

namespace taskrun {

TASKRUN_POINTS_ON_CPU(basic::Fill);
TASKRUN_POINTS_ON_CPU(basic::Copy);
TASKRUN_POINTS_ON_CPU(basic::Axpy);

namespace basic {
namespace {

using Batch = xsimd::batch<double>;

// Both give a number that is never negative.
double spend_multiply_adds(double count) {
  constexpr int chains = 8;
  Batch chain[chains];
  for (int i = 0; i < chains; ++i) chain[i] = Batch(i + 3);
  multiply_add(chain, static_cast<std::int64_t>(count * (1.0 / (chains * Batch::size))));
  for (int i = 1; i < chains; ++i) chain[0] += chain[i];
  return xsimd::any(chain[0] < Batch(0)) ? -1 : 0;
}

double read_ballast(const double* ballast, std::int64_t first, std::int64_t count) {
  double sum = 0;
  for (first %= ballast_values; count > 0; first = 0) {
    const std::int64_t run = std::min(count, ballast_values - first);
#pragma omp simd reduction(+ : sum)
    for (std::int64_t i = 0; i < run; ++i) sum += ballast[first + i];
    count -= run;
  }
  return sum;
}

}  // namespace

template <Isa isa, class Real>
void sum_blocks_on_cpu(const BlockSums<Real>& sums, BlockRange blocks, Stream) {
  sums.run(blocks.first, blocks.end);
}

template <Isa isa, class Real>
void total_on_cpu(const Total<Real>& total, Stream) {
  total.run();
}

template <Isa isa, class Real>
void synthetic_on_cpu(const Synthetic<Real>& task, void* const* data, BlockRange blocks, Stream) {
  const auto count = static_cast<double>(blocks.size());
  double waste = 0;
  if (task.multiply_adds_per_block > 0)
    waste += spend_multiply_adds(count * task.multiply_adds_per_block);
  if (task.reads_per_block > 0) {
    const double skipped = static_cast<double>(blocks.first) * task.reads_per_block;
    waste += read_ballast(task.ballast, task.ballast_start + static_cast<std::int64_t>(skipped),
                          static_cast<std::int64_t>(count * task.reads_per_block));
  }
  const std::int64_t end = std::min(blocks.end * task.block_elements, task.elements);
  for (std::int64_t i = blocks.first * task.block_elements; i < end; ++i) task.set(data, i, waste);
}

#define INSTANTIATE(Real)                                                                        \
  template void sum_blocks_on_cpu<Isa::TASKRUN_ISA>(const BlockSums<Real>&, BlockRange, Stream); \
  template void total_on_cpu<Isa::TASKRUN_ISA>(const Total<Real>&, Stream);                      \
  template void synthetic_on_cpu<Isa::TASKRUN_ISA>(const Synthetic<Real>&, void* const*,         \
                                                   BlockRange, Stream)
INSTANTIATE(float);
INSTANTIATE(double);

}  // namespace basic
}  // namespace taskrun
