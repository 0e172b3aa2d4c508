// The basic codelets on an FPGA.
#pragma once

#include "devices/fpga/circuits.hpp"

namespace taskrun::basic {

Implementation fill_on_fpga();
Implementation copy_on_fpga();
Implementation axpy_on_fpga();
Implementation block_sums_on_fpga();
Implementation total_on_fpga(bool take_root);

}  // namespace taskrun::basic
