// The correlation on a CPU and a GPU: as plain sums for a small pattern, else by Fourier
// transforms.
#pragma once

#include "codelets/correlate/window.hpp"
#include "devices/kernel.hpp"

namespace taskrun::correlate {

enum PortIndex { image_port, result_port, pattern_port };

Window window_of(const Call& call);
double flops_of(const Call& call);
// Of the working memory that the kernel keeps on a GPU.
double working_bytes(const Call& call);

std::unique_ptr<Kernel> prepare_correlation(const KernelSetup& setup);

}  // namespace taskrun::correlate
