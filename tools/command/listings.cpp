// list and devices. Neither starts StarPU.
#include <fmt/format.h>

#include <cmath>

#include "codelets/catalog.hpp"
#include "devices/cpu/isa.hpp"
#include "graphs/quantities.hpp"
#include "graphs/shipped.hpp"
#include "reports/table.hpp"
#include "runtime/files/atomic_file.hpp"
#include "runtime/loaded_graph.hpp"
#include "runtime/registry.hpp"
#include "scheduler/optical_model.hpp"
#include "scheduler/platform_file.hpp"
#include "tools/command/commands.hpp"

namespace taskrun {
namespace {

// Of a graph's or a codelet's.
template <class AnyParameter>
std::string type_text(const AnyParameter& parameter) {
  if (!parameter.choices.empty()) return fmt::format("{}", fmt::join(parameter.choices, " | "));
  const Range& range = parameter.range;
  std::string text = std::array{"real", "integer", "boolean", "grid",
                                "truncation"}[static_cast<size_t>(parameter.type)];
  if (range.min == range.max) return fmt::format("{}, only {}", text, range.min);
  if (std::isfinite(range.min))
    text += fmt::format(" {} {}", range.excludes_min ? ">" : ">=", range.min);
  if (std::isfinite(range.max)) text += fmt::format(" <= {}", range.max);
  return text;
}

std::string kinds_text(const Codelet& codelet) {
  const Codelet& running =
      codelet.reduction ? builtin_codelets().at(codelet.reduction->partial) : codelet;
  std::vector<std::string_view> kinds;
  for (const Implementation& implementation : running.implementations)
    if ((implementation.prepare != nullptr || implementation.circuit != nullptr) &&
        running.implementation(implementation.kind) == &implementation)
      kinds.push_back(name_of(implementation.kind));
  return fmt::format("{}", fmt::join(kinds, ", "));
}

bool is_optical(const Codelet& codelet) {
  return codelet.implementation(DeviceKind::optical) != nullptr;
}

void describe(const Codelet& codelet, const Catalog& catalog) {
  fmt::print("{}: {}\nRuns on: {}\n", codelet.name, codelet.description, kinds_text(codelet));
  if (!is_optical(codelet))
    fmt::print("No optical form, since {}\n", why_not_optical(codelet, catalog));
  for (const Implementation& one : codelet.implementations)
    if (!one.variant.empty())
      fmt::print("Variant for {}: {}{}\n", name_of(one.kind), one.variant,
                 one.assess      ? ", with an error that follows from the optics and the sizes"
                 : one.error > 0 ? fmt::format(", with a relative error of {}", one.error)
                                 : "");
  if (!codelet.replaces.empty()) fmt::print("Replaces: {}\n", fmt::join(codelet.replaces, ", "));
  Rows rows;
  for (const Port& port : codelet.ports) {
    if (port.is_scratch) continue;
    const std::string shape = !port.dimensions ? "any shape"
                              : port.dimensions->empty()
                                  ? "a scalar"
                                  : fmt::format("[{}]", fmt::join(*port.dimensions, ", "));
    const char* access = port.access == Access::read    ? "read"
                         : port.access == Access::write ? "write"
                                                        : "read and write";
    rows.push_back(
        {port.name + (port.repeated ? "..." : ""), access, shape, port.unit, port.description});
  }
  print_table("Ports", rows);
  rows.clear();
  for (const Parameter& parameter : codelet.parameters)
    rows.push_back({parameter.name, type_text(parameter),
                    parameter.default_value ? fmt::format("= {}", *parameter.default_value) : "",
                    parameter.unit, parameter.help});
  print_table("Parameters", rows);
}

void describe(const Graph& graph) {
  fmt::print("{}: {}\n", graph.name, graph.description);
  Rows parameters, constants, inputs, outputs;
  for (const Graph::Parameter& parameter : graph.parameters) {
    if (!parameter.settable) continue;
    const bool renamed = !parameter.dataset.empty() && parameter.dataset != parameter.name;
    (parameter.constant_of == nullptr ? parameters : constants)
        .push_back({parameter.name, type_text(parameter), "= " + parameter.default_text,
                    parameter.unit,
                    parameter.help + (renamed ? (parameter.is_inferred() ? " (from " : " (") +
                                                    parameter.dataset + " in files)"
                                              : "")});
  }
  for (const Buffer& buffer : graph.buffers) {
    const std::vector<std::string> row{
        buffer.dataset, graph.shape_text(buffer.file_dimensions()), buffer.unit,
        buffer.description + (buffer.may_be_absent ? " (optional)" : "")};
    if (buffer.is_input) inputs.push_back(row);
    if (buffer.is_output) outputs.push_back(row);
  }
  print_table("Parameters", parameters);
  print_table("Inputs", inputs);
  print_table("Outputs", outputs);
  print_table("Constants, which --set and input files can change", constants);
}

void list_platforms_and(const std::vector<Policy>& policies) {
  Rows rows{{std::string(local_platform), "This machine, as detected and calibrated"}};
  for (const auto& platform : shipped_platforms())
    rows.push_back({platform.first, open_platform(platform.first, builtin_codelets()).description});
  print_table("Platforms", rows);
  rows.clear();
  for (const Policy& policy : policies) rows.push_back({policy.name, policy.description});
  print_table("Policies", rows);
}

}  // namespace

ExitStatus list(const std::string& name) {
  const std::vector<Policy>& policies = current_policies();
  const Catalog& catalog = *current_codelets();
  Rows graphs, codelets;
  std::vector<std::string> reasons;
  std::vector<std::string> known = names_of(shipped_graphs());
  for (const std::string& graph : known)
    graphs.push_back({graph, check_graph(GraphFile::open(graph), catalog).description});
  for (const auto& [key, codelet] : catalog) {
    if (codelet.internal) continue;
    known.push_back(key);
    std::string kinds = kinds_text(codelet);
    if (!is_optical(codelet)) {
      const std::string reason = why_not_optical(codelet, catalog);
      const auto number = std::find(reasons.begin(), reasons.end(), reason) - reasons.begin();
      if (number == std::ssize(reasons)) reasons.push_back(reason);
      kinds += fmt::format(" [{}]", number + 1);
    }
    codelets.push_back({key, kinds, codelet.description});
  }

  if (name.empty()) {
    print_table("Graphs", graphs);
    print_table("Codelets", codelets);
    for (size_t number = 0; number < reasons.size(); ++number)
      fmt::print("  [{}] No optical form, since {}.\n", number + 1, reasons[number]);
    list_platforms_and(policies);
  } else if (const auto policy = std::find_if(policies.begin(), policies.end(),
                                              [&](const Policy& one) { return one.name == name; });
             policy != policies.end()) {
    fmt::print("{}: {}\n", name, policy->description);
  } else if (name == local_platform) {
    fmt::print("{}", platform_text(Machine(catalog, {.uses_cost_cache = true}).platform,
                                   FileFormat::text));
  } else if (shipped_platforms().contains(name)) {
    fmt::print("{}", shipped_platforms().at(name));
  } else if (shipped_graphs().contains(name) || std::filesystem::path(name).has_extension()) {
    describe(check_graph(GraphFile::open(name), catalog));
    if (catalog.contains(name)) {
      fmt::print("\nThe codelet ");
      describe(catalog.at(name), catalog);
    }
  } else if (std::find(known.begin(), known.end(), name) != known.end()) {
    describe(catalog.at(name), catalog);
  } else {
    for (const auto& platform : shipped_platforms()) known.push_back(platform.first);
    throw InputError("there is no graph, platform or codelet '{}'{}", name,
                     suggestion(name, known));
  }
  return success;
}

ExitStatus show_devices(const DeviceChoice& choice, const std::string& output) {
  const Machine machine(*current_codelets(), {.devices = choice, .uses_cost_cache = true});
  print_notices(machine.notices);
  const Platform& platform = machine.platform;
  if (!output.empty())
    AtomicFile(output).replace_with(platform_text(platform, format_of(output, "platform")));
  Rows rows;
  for (const DeviceInfo& device : platform.devices) {
    if (!device.takes_tasks) continue;
    const std::string cache = bytes_text(static_cast<double>(device.cache_bytes));
    rows.push_back(
        {device.name, device.model,
         device.kind == DeviceKind::fpga
             ? fmt::format("{} of memory in {}",
                           bytes_text(static_cast<double>(device.memory_bytes)),
                           fmt::join(device.fabric.banks, ", "))
         : device.kind == DeviceKind::optical
             ? fmt::format("{} x {} pixels (assumed) at {} Hz; processors {}",
                           device.optics.panel_width, device.optics.panel_height,
                           device.optics.input_hertz, fmt::join(device.optics.processors, ", "))
         : device.own_memory
             ? fmt::format("{} of memory, {} of cache",
                           bytes_text(static_cast<double>(device.memory_bytes)), cache)
             : fmt::format("NUMA node {}, threads: {}, on CPUs {}, {}, {} of cache", device.ordinal,
                           device.threads, fmt::join(device.cpus, ","), name_of(best_isa()),
                           cache)});
  }
  print_table("Devices", rows);
  fmt::print("Host memory available: {}\n", bytes_text(static_cast<double>(platform.host_bytes)));
  if (!choice.asks_for_fpga()) fmt::print("An FPGA takes part only with --devices fpga.\n");
  if (!platform.offers(DeviceKind::optical))
    fmt::print("The optical emulator takes part only with --devices optical, and a tolerance.\n");
  if (!platform.why_no_gpu.empty()) fmt::print("No CUDA device: {}\n", platform.why_no_gpu);
  return success;
}

}  // namespace taskrun
