// Time and energy of FPGA kernels, after Targett, Luk, Lange and Marsden: kernels that run together
// take as long as their slowest pipeline or their busiest bank.
#pragma once

#include <span>

#include "graphs/design.hpp"
#include "scheduler/cost_model.hpp"

namespace taskrun {

struct PipelineWork {
  double dram_seconds = 0;
  double compute_seconds = 0;
  double dram_bytes = 0;
  double operations = 0;
  Estimate estimate{};

  void add(const PipelineWork& other, double times);
};

// For a kernel that runs alone.
Build build_on(const Fabric& fabric, const Circuit& circuit);

// By port, for the whole task. Taps that stay on the chip move nothing.
std::vector<double> port_bytes(const Circuit& circuit, std::span<const Tap> inputs,
                               std::span<const Tap> outputs);

// The bank of each, which evens out the banks' traffic.
std::vector<int> spread(const std::vector<double>& traffic, int banks);

// With its ports in the best banks.
PipelineWork lone_work(const Circuit& circuit, const DeviceInfo& device, const Portion& portion);
PipelineWork group_work(const Problem& problem, const Design& design, int group,
                        const DeviceInfo& device, const Portion& portion);

}  // namespace taskrun
