// Puts a plan's design on its FPGA.
#pragma once

#include "devices/fpga/fpga_device.hpp"
#include "scheduler/plan.hpp"

namespace taskrun {

// Loads the kernels, and gives each slab in `memory` a buffer in its bank.
void set_up_fpga(const Problem& problem, const Plan& plan, int device, FpgaDevice& fpga,
                 std::byte* memory);

std::unique_ptr<Kernel> prepare_on_fpga(const Problem& problem, const Plan& plan, int task,
                                        int device, FpgaDevice& fpga);

}  // namespace taskrun
