// The runners of sums.hpp.
#pragma once

#include "codelets/basic/sums.hpp"
#include "devices/cpu/isa.hpp"
#include "devices/kernel.hpp"

namespace taskrun::basic {

template <Isa isa, class Real>
void sum_blocks_on_cpu(const BlockSums<Real>& sums, BlockRange blocks, Stream);
template <Isa isa, class Real>
void total_on_cpu(const Total<Real>& total, Stream);

template <class Real>
void sum_blocks_on_cuda(const BlockSums<Real>& sums, BlockRange blocks, Stream stream);
template <class Real>
void total_on_cuda(const Total<Real>& total, Stream stream);

}  // namespace taskrun::basic
