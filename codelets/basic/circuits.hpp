// The basic codelets on an FPGA.
#pragma once

#include "codelets/basic/sums.hpp"
#include "devices/fpga/circuits.hpp"

namespace taskrun::basic {

Implementation fill_on_fpga();
Implementation copy_on_fpga();
Implementation axpy_on_fpga();
template <Result kind>
Implementation block_sums_on_fpga();
template <Result kind>
Implementation total_on_fpga();

}  // namespace taskrun::basic
