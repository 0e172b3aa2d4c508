// Makes codelets of what users declare.
#include <cmath>
#include <set>

#include "interfaces/cpp/boundary.hpp"
#include "runtime/registry.hpp"
#include "taskrun/columns.hpp"

namespace taskrun {
namespace {

template <class... Args>
void require(bool holds, const CodeletInfo& info, fmt::format_string<Args...> cause,
             Args&&... args) {
  if (!holds)
    throw InputError("codelet '{}': {}", info.name,
                     fmt::format(cause, std::forward<Args>(args)...));
}

template <class Items>
void require_names(const CodeletInfo& info, const Items& items, std::string_view noun) {
  std::set<std::string> seen;
  for (const auto& item : items)
    require(!item.name.empty() && item.name.find_first_of("= ") == std::string::npos &&
                seen.insert(item.name).second,
            info, "each {} needs a name of its own, without '=' or spaces, unlike '{}'", noun,
            item.name);
}

// The first port that is no scalar.
size_t leading_port(const CodeletInfo& info) {
  const auto has_shape = [](const CodeletInfo::Port& port) { return !port.dimensions.empty(); };
  return (std::find_if(info.ports.begin(), info.ports.end(), has_shape) - info.ports.begin()) %
         info.ports.size();
}

Codelet declared(const CodeletInfo& info) {
  require(!info.name.empty(), info, "it needs a name");
  require(std::any_of(info.ports.begin(), info.ports.end(),
                      [](const CodeletInfo::Port& port) { return port.intent != Intent::read; }),
          info, "it needs a port that it writes");
  require(info.ports.size() <= SweepingKernel::most_ports, info, "it may have at most {} ports",
          SweepingKernel::most_ports);
  require(std::isfinite(info.flops) && info.flops >= 0, info, "its flops cannot be {}", info.flops);
  require_names(info, info.ports, "port");
  require_names(info, info.parameters, "parameter");

  Codelet codelet{.name = info.name, .description = info.description};
  const size_t leader = leading_port(info);
  std::set<std::string> dimensions;
  for (const CodeletInfo::Port& port : info.ports) {
    require(
        port.dimensions.empty() || port.dimensions.back() == info.ports[leader].dimensions.back(),
        info, "port '{}' must end in the same dimension as '{}'", port.name,
        info.ports[leader].name);
    dimensions.insert(port.dimensions.begin(), port.dimensions.end());
    codelet.ports.push_back({.name = port.name,
                             .access = access_of(port.intent),
                             .dimensions = port.dimensions,
                             .unit = port.unit,
                             .type = port.is_integer ? ElementType::integer : ElementType::real});
  }
  for (const CodeletInfo::Parameter& parameter : info.parameters)
    codelet.parameters.push_back({parameter.name, parameter.default_value});
  if (dimensions.contains("level") && dimensions.contains("half_level"))
    codelet.fixed_sizes = {{"half_level", "level", 1}};
  codelet.cost = [flops = info.flops, leader](const Call& call, Cost& cost) {
    const Extent cells = call.extents[leader];
    cost.flops = flops * static_cast<double>(cells.rows * cells.points);
    cost.parallelism = static_cast<double>(cells.points);
  };
  return codelet;
}

struct CallbackCodelet {
  CodeletInfo info;
  Callbacks callbacks;
  std::mutex turn{};
};

class CallbackKernel : public Kernel {
 public:
  CallbackKernel(std::shared_ptr<CallbackCodelet> codelet, const KernelSetup& setup)
      : codelet_(std::move(codelet)),
        arguments_(setup.call.arguments.begin(), setup.call.arguments.end()),
        layout_(setup.layouts[leading_port(codelet_->info)]),
        is_double_(setup.call.precision == Precision::float64),
        is_on_cpu_(setup.device.info().kind == DeviceKind::cpu) {
    for (size_t index = 0; index < setup.layouts.size(); ++index) {
      const CodeletInfo::Port& port = codelet_->info.ports[index];
      const std::int64_t size = is_double_ && !port.is_integer ? 8 : 4;
      rows_.push_back(setup.layouts[index].rows);
      block_bytes_.push_back(
          port.dimensions.empty() ? 0 : setup.layouts[index].block_elements() * size);
      writes_a_scalar_ |= port.dimensions.empty() && port.intent != Intent::read;
    }
  }

  // A task that writes a scalar cannot be split, so it is one call for all its blocks.
  void run(void* const* data, BlockRange blocks, Stream stream) const override {
    if (writes_a_scalar_) blocks = {0, layout_.blocks()};
    if (!is_on_cpu_) return call(codelet_->callbacks.cuda, data, blocks, stream);
    std::unique_lock turn(codelet_->turn, std::defer_lock);
    if (!codelet_->callbacks.is_thread_safe) turn.lock();
    for (std::int64_t block = blocks.first; block < blocks.end; ++block)
      call(codelet_->callbacks.cpu, data, {block, block + 1}, nullptr);
  }

 private:
  void call(const std::function<void(const Block&)>& callback, void* const* data, BlockRange blocks,
            Stream stream) const {
    std::array<void*, SweepingKernel::most_ports> starts;
    for (size_t port = 0; port < rows_.size(); ++port)
      starts[port] = static_cast<std::byte*>(data[port]) + blocks.first * block_bytes_[port];
    const std::int64_t first = blocks.first * layout_.width;
    callback({std::span(starts).first(rows_.size()), rows_, arguments_, layout_.width, first,
              std::min(blocks.end * layout_.width, layout_.points) - first, blocks.size(),
              is_double_, stream});
  }

  std::shared_ptr<CallbackCodelet> codelet_;
  std::vector<double> arguments_;
  std::vector<std::int64_t> rows_, block_bytes_;  // by port
  BlockLayout layout_;
  bool is_double_;
  bool is_on_cpu_;
  bool writes_a_scalar_ = false;
};

template <Precision only>
std::string refuse_other_precision(const Call& call) {
  if (call.precision == only) return {};
  return fmt::format("the codelet is written for {} precision, and the job is in {}", name_of(only),
                     name_of(call.precision));
}

}  // namespace

void add_codelet(const CodeletInfo& info, const Callbacks& callbacks) {
  across_boundary([&] {
    Codelet codelet = declared(info);
    require(callbacks.cpu || callbacks.cuda, info, "it needs a function");
    require(callbacks.real != Array::Type::int32, info, "its reals cannot be int32");
    if (callbacks.real)
      codelet.validate = callbacks.real == Array::Type::float64
                             ? refuse_other_precision<Precision::float64>
                             : refuse_other_precision<Precision::float32>;
    const auto shared = std::make_shared<CallbackCodelet>(info, callbacks);
    const auto make = [shared](const KernelSetup& setup) {
      return std::make_unique<CallbackKernel>(shared, setup);
    };
    if (callbacks.cpu) codelet.implementations.push_back({DeviceKind::cpu, make});
    if (callbacks.cuda) codelet.implementations.push_back({DeviceKind::cuda, make});
    register_codelet(std::move(codelet));
  });
}

Codelet detail::columns_codelet(const ColumnsFacts& facts) {
  const CodeletInfo& info = facts.info;
  Codelet codelet = declared(info);
  require(std::ssize(info.ports) == facts.fields, info,
          "it has {} ports, but its body has {} fields", info.ports.size(), facts.fields);
  require(std::ssize(info.parameters) == facts.constants, info,
          "it has {} parameters, but its Constants have {} members", info.parameters.size(),
          facts.constants);
  const std::vector<std::string>& layers = info.ports.front().dimensions;
  require(layers.size() == 2, info, "its first port needs a value for each level and column");
  Signature signature;
  for (int field = 0; field < facts.fields; ++field) {
    const std::vector<std::string>& own = info.ports[field].dimensions;
    const bool is_sliced = own.size() == 3 && own[1] == layers[0];
    require(own.size() == 1 || own == layers || is_sliced ||
                (own.size() == 2 && own[0] == "half_level"),
            info, "port '{}' must be by column, by level, by half_level, or by slice and level",
            info.ports[field].name);
    if (is_sliced) codelet.fixed_sizes.push_back({own[0], "", facts.slices});
    signature.add(field, codelet.ports[field]);
  }
  codelet.implementations = facts.implementations(signature);
  // A plug-in may have been built without nvcc.
  std::erase_if(codelet.implementations,
                [](const Implementation& one) { return !one.prepare && !one.circuit; });
  return codelet;
}

bool detail::offer(Codelet (*make)()) {
  offer_codelet(make);
  return true;
}

}  // namespace taskrun
