#include "scheduler/fpga/pipeline_model.hpp"

#include <cmath>
#include <numeric>

#include "graphs/blocks.hpp"

namespace taskrun {
namespace {

constexpr int least_span = 2 * burst_columns;
constexpr int span_of_points = 4096;

// No step is shorter than the latency, however few its columns.
double cycles_of(const Circuit& circuit, const Build& build, double share) {
  const double points = circuit.points * share;
  const double each = circuit.cycles / circuit.points / build.copies;
  if (circuit.form != Circuit::Form::levels) return points * each;
  const double whole_passes = std::floor(points / build.span);
  const double rest = points - whole_passes * build.span;
  return whole_passes * build.span * each + build.latency +
         (rest > 0 ? std::max(rest * each, static_cast<double>(build.steps) * build.latency) : 0);
}

class Together {
 public:
  Together(const DeviceInfo& device, const Portion& portion)
      : device_(device), portion_(portion), bank_bytes_(device.fabric.banks.size()) {}

  void add(const Circuit& circuit, const Build& build, const std::vector<double>& bytes,
           const std::vector<int>& banks, int table_bank) {
    for (size_t port = 0; port < bytes.size(); ++port)
      if (bytes[port] > 0) bank_bytes_[banks[port]] += portion_.share * bytes[port];
    bank_bytes_[table_bank] += portion_.share * circuit.table_bytes;
    work_.operations += portion_.share * circuit.operations;
    work_.compute_seconds =
        std::max(work_.compute_seconds,
                 cycles_of(circuit, build, portion_.share) / device_.fabric.clock_hertz);
  }

  PipelineWork total() && {
    const Fabric& fabric = device_.fabric;
    work_.dram_bytes = std::reduce(bank_bytes_.begin(), bank_bytes_.end());
    work_.dram_seconds = *std::max_element(bank_bytes_.begin(), bank_bytes_.end()) *
                         static_cast<double>(bank_bytes_.size()) / device_.bandwidth;
    const double seconds =
        device_.launch_seconds + std::max(work_.dram_seconds, work_.compute_seconds);
    double joules = seconds * (device_.busy_watts - device_.idle_watts);
    if (fabric.active_watts)
      joules = std::min(joules, seconds * *fabric.active_watts +
                                    work_.operations * (portion_.precision == Precision::float64
                                                            ? fabric.double_operation_joules
                                                            : fabric.single_operation_joules));
    work_.estimate = {seconds, joules, work_.dram_bytes};
    return work_;
  }

 private:
  const DeviceInfo& device_;
  const Portion& portion_;
  std::vector<double> bank_bytes_;
  PipelineWork work_;
};

}  // namespace

void PipelineWork::add(const PipelineWork& other, double times) {
  dram_seconds += times * other.dram_seconds;
  compute_seconds += times * other.compute_seconds;
  dram_bytes += times * other.dram_bytes;
  operations += times * other.operations;
  estimate.add(other.estimate, times);
}

Build build_on(const Fabric& fabric, const Circuit& circuit) {
  Build build = circuit.build;
  if (circuit.form == Circuit::Form::points) build.span = span_of_points;
  if (circuit.form == Circuit::Form::levels) {
    build.copies = fabric.pipelines;
    build.span = std::max(
        least_span,
        static_cast<int>(divide_up(std::int64_t{build.latency} * build.copies, bunch)) * bunch);
  }
  build.inputs = static_cast<int>(circuit.inputs.size());
  build.outputs = static_cast<int>(circuit.outputs.size());
  build.places = static_cast<int>(circuit.places.size());
  return build;
}

std::vector<double> port_bytes(const Circuit& circuit, std::span<const Tap> inputs,
                               std::span<const Tap> outputs) {
  std::vector<double> bytes = circuit.port_bytes;
  const double points = std::ceil(circuit.points / bunch) * bunch;
  for (const std::span<const Tap> taps : {inputs, outputs}) {
    for (const Tap& tap : taps) {
      if (tap.bank == Tap::on_chip) continue;
      bytes.resize(std::max<size_t>(bytes.size(), tap.port + 1));
      bytes[tap.port] += points * tap.rows * word_bytes / lanes_of(tap.element);
    }
  }
  return bytes;
}

std::vector<int> spread(const std::vector<double>& traffic, int banks) {
  std::vector<size_t> order(traffic.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return traffic[a] > traffic[b]; });
  std::vector<double> loads(banks);
  std::vector<int> chosen(traffic.size());
  for (const size_t index : order) {
    const auto least = std::min_element(loads.begin(), loads.end());
    *least += traffic[index];
    chosen[index] = static_cast<int>(least - loads.begin());
  }
  return chosen;
}

PipelineWork lone_work(const Circuit& circuit, const DeviceInfo& device, const Portion& portion) {
  const std::vector<double> bytes = port_bytes(circuit, circuit.inputs, circuit.outputs);
  Together alone(device, portion);
  alone.add(circuit, build_on(device.fabric, circuit), bytes,
            spread(bytes, static_cast<int>(device.fabric.banks.size())), 0);
  return std::move(alone).total();
}

PipelineWork group_work(const Problem& problem, const Design& design, int group,
                        const DeviceInfo& device, const Portion& portion) {
  Together all(device, portion);
  for (const int task : design.groups[group]) {
    const Design::Kernel& kernel = design.kernels[design.roles.at(task).kernel];
    const Circuit& circuit = *problem.tasks[task].circuit;
    all.add(circuit, kernel.build, port_bytes(circuit, kernel.inputs, kernel.outputs), kernel.banks,
            kernel.table_bank);
  }
  return std::move(all).total();
}

}  // namespace taskrun
