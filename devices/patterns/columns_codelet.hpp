// The implementations that a body on the columns pattern gives.
#pragma once

#include "devices/fpga/columns_circuit.hpp"
#include "devices/patterns/columns_kernel.hpp"

namespace taskrun {

// For a CPU, CUDA and an FPGA, in that order. `source` has the body, and
// constants(a number of the precision, the arguments) gives its constants.
template <class Body, class MakeConstants>
std::vector<Implementation> columns_implementations(const std::string& source,
                                                    const Signature& signature,
                                                    MakeConstants constants) {
  const auto prepare = [signature, constants](const KernelSetup& setup) {
    return with_real(setup.call.precision, [&](auto real) -> std::unique_ptr<Kernel> {
      return std::make_unique<ColumnsKernel<Body, decltype(real)>>(
          setup, signature, constants(real, setup.call.arguments));
    });
  };
  return on_cpu_and_cuda(prepare) +
         on_fpga([source, signature, constants](auto real, const CircuitCall& call) {
           return columns_circuit<Body, decltype(real)>(source, signature, call,
                                                        constants(real, call.arguments));
         });
}

}  // namespace taskrun
