// What a codelet declares. Graphs are checked and planned from this alone.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graphs/platform.hpp"

namespace taskrun {

// A `real` follows the run's precision. `float64` is for partial sums.
enum class ElementType { real, integer, float64 };
// `write` promises to set every element.
enum class Access { read, write, read_write };
// How far along the split dimension a port reads. Writes stay in the task's own tile.
enum class Reach { own_tile, halo, whole };

struct Range {
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
  bool excludes_min = false;
};

// What the values of a graph's input must satisfy, beyond being finite.
struct Rule {
  Range range{};
  bool increases_downward = false;
};

constexpr Range above_zero{.min = 0, .excludes_min = true};
// Transport and packing leave a fraction a little outside of [0, 1], and kernels clip that.
constexpr Range about_a_fraction{.min = -0.1, .max = 1.1};

struct Port {
  std::string name;
  Access access = Access::read;
  // In a file's order; empty for a scalar. Without a value, any shape that all such ports share.
  std::optional<std::vector<std::string>> dimensions{};
  std::string unit{};  // empty: any
  std::string description{};
  ElementType type = ElementType::real;
  Reach reach = Reach::own_tile;
  int halo = 0;  // on each side: points, unless the codelet has `halo_points`
  Rule rule{};
  bool any_shape = false;  // without `dimensions`, it need not share the others' shape
  bool repeated = false;   // the last port may bind to any number of buffers
  std::string dataset{};   // its usual name in files, if that is not `name`
  // The kernel takes a null address: for an input that is not given, or an output that nobody
  // reads.
  bool is_optional = false;
  bool is_scratch = false;  // it is written, and the task gets a buffer of its own for it
  bool wraps = false;       // the halo of the first points is the last ones, and the other way
  // With the reach `whole`: it reads only the task's own points, along another dimension of that
  // size.
  bool is_aligned = false;
};

enum class ValueType { real, integer, boolean, grid, truncation, choice };  // as in the schema

struct Parameter {
  std::string name;
  std::optional<double> default_value{};
  std::string help{};
  ValueType type = ValueType::real;
  Range range{};
  // A constant becomes a parameter of every graph that uses the codelet. Input files hold either
  // all of a codelet's constants or none.
  bool constant = false;
  std::string unit{};  // of a constant in files
  std::vector<std::string> choices{};
};

// A dimension whose size the codelet fixes: `plus`, or that much more than `base`.
struct FixedSize {
  std::string dimension;
  std::string base;
  int plus = 0;
};

// A buffer is `rows` arrays along its split dimension, which has `points`.
struct Extent {
  std::int64_t rows = 1;
  std::int64_t points = 1;
};

// One use of a codelet, with its numbers known.
struct Call {
  std::span<const double> arguments;  // in the order of the parameters
  std::span<const Extent> extents;    // in the order of the ports
  Precision precision;
};

struct Cost {
  double flops = 0;
  double bytes = 0;
  double parallelism = 1;  // items that can run side by side
};

class Kernel;
struct KernelSetup;
struct Circuit;

struct CircuitCall : Call {
  std::vector<bool> is_absent;  // by port
  bool is_blocked;              // the first port is neither a scalar nor whole fields
};

// A kind of device may have several. The first is its default.
struct Implementation {
  DeviceKind kind;
  // Null where this build lacks the kind of device; it can then be simulated, but not run.
  std::function<std::unique_ptr<Kernel>(const KernelSetup&)> prepare;
  std::string variant{};
  double error = 0;        // relative, beyond rounding
  double cost_factor = 1;  // on the first estimate
  // On an FPGA, in the place of `prepare`.
  std::function<Circuit(const CircuitCall&)> circuit{};
  // On an optical coprocessor, in the place of `error` and of the estimate.
  std::function<OpticalWork(const Call&, const Optics&)> assess{};

  [[nodiscard]] bool is_exact() const { return error == 0 && !assess; }
};

// A reduction runs as two tasks, so that its sums do not depend on tiles or threads: `partial`
// writes one double for each block, and `total` adds those in a fixed tree.
struct Reduction {
  std::string partial;
  std::string total;
};

// Only the first has kernels. The runtime does the others, from the first CPU.
enum class Duty {
  compute,
  record,     // hands its buffers to the output file
  pause,      // ranks compare their times
  halo,       // fills their ghosts
  gather,     // gives each of them all of the buffers
  transpose,  // between their whole fields and their points of all fields
};

struct Codelet {
  std::string name;
  std::string description{};
  std::vector<Port> ports{};
  std::vector<Parameter> parameters{};
  std::vector<FixedSize> fixed_sizes{};
  // Before the call, `cost` holds the bytes of all ports and one item for each element.
  std::function<void(const Call&, Cost& cost)> cost{};
  // Gives what is wrong with the call, or nothing.
  std::function<std::string(const Call&)> validate{};
  std::vector<Implementation> implementations{};
  // A fused variant stands in for this run of codelets. It shares their names for ports and
  // parameters, and lacks the ports that only pass between them.
  std::vector<std::string> replaces{};
  std::optional<Reduction> reduction{};
  // Its split dimension counts whole fields, each of which is a block. A CPU gives all its threads
  // to one call of the kernel, which shares the work out.
  bool takes_fields = false;
  // Its split dimension counts the nodes of a mesh, each of which is a block: levels are innermost.
  bool takes_nodes = false;
  // The points that cover a port's `halo`, which then counts something else, such as rings.
  int (*halo_points)(const Call&, int halo) = nullptr;
  // Of the tables that its kernel keeps in a GPU's memory. Tasks with equal figures share them.
  double (*gpu_table_bytes)(const Call&) = nullptr;
  bool in_place = false;    // it may write a buffer that it also reads
  bool keeps_unit = false;  // all its ports have one unit
  bool internal = false;    // graphs cannot name it
  bool is_users = false;    // whatever it throws is reported with its task
  bool transposes = false;  // it only copies between its ports: whole fields, and nodes
  Duty duty = Duty::compute;

  [[nodiscard]] bool computes() const { return duty == Duty::compute; }
  [[nodiscard]] bool exchanges() const { return duty >= Duty::halo; }
  [[nodiscard]] const Port& port(size_t binding) const {
    return ports[std::min(binding, ports.size() - 1)];
  }
  [[nodiscard]] bool is_exact() const {
    return std::all_of(implementations.begin(), implementations.end(),
                       std::mem_fn(&Implementation::is_exact));
  }
  [[nodiscard]] const Implementation* implementation(DeviceKind kind) const {
    for (const Implementation& candidate : implementations)
      if (candidate.kind == kind) return &candidate;
    return nullptr;
  }
};

// Graphs point into their catalog, which must outlive them.
using Catalog = std::map<std::string, Codelet, std::less<>>;

// The codelet whose duty is to record.
constexpr const char* recording_codelet = "output at a step";

inline void add(Catalog& catalog, Codelet codelet) {
  const std::string name = codelet.name;
  catalog.insert_or_assign(name, std::move(codelet));
}

constexpr std::int64_t element_bytes(ElementType type, Precision precision) {
  const bool wide = type == ElementType::float64 ||
                    (type == ElementType::real && precision == Precision::float64);
  return wide ? 8 : 4;
}

}  // namespace taskrun
