#include "scheduler/platform_file.hpp"

#include <algorithm>
#include <cmath>
#include <regex>

#include "graphs/blocks.hpp"
#include "scheduler/optics_file.hpp"
#include "taskrun/platform.pb.h"

namespace taskrun {
namespace {

namespace pb = google::protobuf;

constexpr int most_devices = 32;  // sets of memories are words
// Between these, no sum or quotient of figures leaves the range of a double.
constexpr double largest_figure = 1e30;
constexpr double smallest_positive_figure = 1e-30;
constexpr double most_bytes = 0x1p60;

class Reader {
 public:
  Reader(const MessageFile& file, const Catalog& catalog, Strangers strangers)
      : file_(file), catalog_(catalog), strangers_(strangers) {}

  Platform read() {
    const auto& message = file_.as<schema::Platform>();
    Platform platform{.devices = {},
                      .host_bytes = bytes(message, "host_bytes"),
                      .split_margin = figure(message, "split_margin", zero),
                      .split_margin_seconds = figure(message, "split_margin_seconds", zero),
                      .name = message.name().empty() ? file_.name() : message.name(),
                      .description = message.description()};
    if (message.devices().empty() || kind_of_device(message.devices(0).name()) != DeviceKind::cpu)
      fail(message, "the first device must be a CPU, such as cpu0");
    if (message.devices_size() > most_devices)
      fail(message, "there can be at most {} devices", most_devices);
    for (const schema::Device& device : message.devices()) {
      const std::vector<std::string> known = names_of(platform.devices);
      if (std::find(known.begin(), known.end(), device.name()) != known.end())
        fail(device, "there are two devices '{}'", device.name());
      platform.devices.push_back(read_device(device));
    }
    for (const schema::Link& link : message.links()) add_link(link, platform);
    for (int index = 0; index < message.devices_size(); ++index)
      if (const DeviceInfo& device = platform.devices[index]; device.own_memory && device.link < 0)
        fail(message.devices(index), "{} cannot be reached: no link lists it", device.name);
    if (message.has_cluster()) platform.network = read_cluster(message.cluster());
    return platform;
  }

 private:
  enum Least { zero, positive };

  template <class... Args>
  [[noreturn]] void fail(const pb::Message& part, fmt::format_string<Args...> cause,
                         Args&&... args) const {
    refuse({&file_, &part}, cause, std::forward<Args>(args)...);
  }

  [[nodiscard]] double checked(const pb::Message& part, const std::string& name, double value,
                               Least least) const {
    if (!std::isfinite(value)) fail(part, "{} is {}, but must be finite", name, value);
    if (value > largest_figure) fail(part, "{} is {}, which is past any real figure", name, value);
    if (value < (least == zero ? 0 : smallest_positive_figure))
      fail(part, "{} is {}, but must be {}", name, value,
           least == zero ? "at least 0"
           : value > 0   ? fmt::format("at least {}", smallest_positive_figure)
                         : "above 0");
    return value;
  }

  // A field that the schema marks optional is required, unless there is a default.
  [[nodiscard]] double figure(const pb::Message& part, const std::string& name, Least least,
                              std::optional<double> otherwise = std::nullopt) const {
    const pb::FieldDescriptor* const field = part.GetDescriptor()->FindFieldByName(name);
    if (!field->has_presence() || part.GetReflection()->HasField(part, field))
      return checked(part, name, part.GetReflection()->GetDouble(part, field), least);
    if (!otherwise) fail(part, "{} is missing", name);
    return *otherwise;
  }

  [[nodiscard]] std::int64_t bytes(const pb::Message& part, const std::string& name) const {
    return static_cast<std::int64_t>(std::min(figure(part, name, positive), most_bytes));
  }

  template <class Message>
  [[nodiscard]] Precision precision_of(const Message& part) const {
    const std::vector<std::string> known{"single", "double"};
    const std::string* const name = nearest(part.precision(), known, 0);
    if (name == nullptr)
      fail(part, "precision is '{}', but must be 'single' or 'double'", part.precision());
    return *name == "single" ? Precision::float32 : Precision::float64;
  }

  template <class Message>
  [[nodiscard]] const std::string& codelet_of(const Message& part) const {
    if (strangers_ == Strangers::refused && !catalog_.contains(part.codelet()))
      fail(part, "there is no codelet '{}'{}", part.codelet(),
           suggestion(part.codelet(), names_of(catalog_)));
    return part.codelet();
  }

  [[nodiscard]] DeviceInfo read_device(const schema::Device& message) const {
    constexpr unsigned most_threads = 1 << 20;
    const std::optional<DeviceKind> kind = kind_of_device(message.name());
    if (!kind || message.name() == name_of(*kind))
      fail(message,
           "a device's name is its kind and a number, such as cpu0, cuda1 or fpga0, not '{}'",
           message.name());
    if ((message.has_threads() && message.threads() == 0) ||
        std::max(message.threads(), message.spare_cores()) > most_threads)
      fail(message, "threads must be from 1 to {0}, and spare_cores at most {0}", most_threads);
    if (*kind == DeviceKind::cpu && message.has_memory_bytes())
      fail(message, "a CPU works in host memory, so it has no memory_bytes; use host_bytes");

    DeviceInfo device{.name = message.name(),
                      .kind = *kind,
                      .model = message.model().empty() ? "unnamed" : message.model(),
                      .emulated = *kind == DeviceKind::optical,
                      .takes_tasks = !message.takes_no_tasks(),
                      .threads = static_cast<int>(std::max(message.threads(), 1U)),
                      .spare_cores = static_cast<int>(message.spare_cores()),
                      .own_memory = *kind != DeviceKind::cpu};
    if (device.own_memory) device.memory_bytes = bytes(message, "memory_bytes");
    device.flops = figure(message, "flops", positive);
    device.bandwidth = figure(message, "bandwidth", positive);
    device.idle_watts = figure(message, "idle_watts", zero);
    device.busy_watts = figure(message, "busy_watts", positive);
    device.saturation = figure(message, "saturation", positive, device.threads);
    device.launch_seconds = figure(message, "launch_seconds", zero);
    device.segment_seconds = figure(message, "segment_seconds", zero, device.segment_seconds);
    device.wake_seconds = figure(message, "wake_seconds", zero);
    device.driver_watts = figure(message, "driver_watts", zero);
    if (device.saturation < 1)
      fail(message, "saturation is {}, but must be at least 1", device.saturation);
    if (device.busy_watts < device.idle_watts)
      fail(message, "busy_watts is {}, but includes idle_watts, {}", device.busy_watts,
           device.idle_watts);
    if (message.has_fabric() && *kind != DeviceKind::fpga)
      fail(message, "only an FPGA has a fabric");
    if (message.has_fabric()) device.fabric = read_fabric(message.fabric());
    if (*kind == DeviceKind::optical)
      device.optics = read_optics(file_, message.optics());
    else if (message.has_optics())
      fail(message, "only an optical device has optics");
    for (const schema::Curve& curve : message.curves())
      device.curves.push_back(read_curve(curve, *kind));
    add_curves_of_stages(device.curves);
    for (const schema::Refinement& refined : message.refinements()) {
      Refinement& added = device.refinements.emplace_back(Refinement{
          codelet_of(refined), precision_of(refined), figure(refined, "factor", positive)});
      for (const double factor : refined.recent())
        added.recent.push_back(checked(refined, "recent", factor, positive));
    }
    return device;
  }

  [[nodiscard]] Fabric read_fabric(const schema::Fabric& message) const {
    Fabric fabric;
    fabric.clock_hertz = figure(message, "clock_hertz", positive, fabric.clock_hertz);
    if (!message.banks().empty()) fabric.banks.clear();
    for (std::string bank : message.banks()) {
      std::transform(bank.begin(), bank.end(), bank.begin(),
                     [](unsigned char letter) { return std::toupper(letter); });
      if (!std::regex_match(bank, std::regex(R"([A-Z_0-9]{1,20}\[[0-9]{1,3}(:[0-9]{1,3})?\])")))
        fail(message, "a bank's name is such as DDR[0] or HBM[0:3], not '{}'", bank);
      if (std::count(fabric.banks.begin(), fabric.banks.end(), bank) > 0)
        fail(message, "there are two banks {}", bank);
      fabric.banks.push_back(bank);
    }
    if (message.has_pipelines() && (message.pipelines() == 0 || 8 % message.pipelines() != 0))
      fail(message, "pipelines is {}, but must be 1, 2, 4 or 8", message.pipelines());
    if (message.has_pipelines()) fabric.pipelines = static_cast<int>(message.pipelines());
    fabric.double_operation_joules = figure(message, "double_operation_joules", zero);
    fabric.single_operation_joules = figure(message, "single_operation_joules", zero);
    if (message.has_active_watts() ||
        fabric.double_operation_joules + fabric.single_operation_joules > 0)
      fabric.active_watts = figure(message, "active_watts", zero);
    return fabric;
  }

  // Stages without a curve take their fused variant's, which scales to what they declare. The
  // device's rates might describe another code altogether.
  void add_curves_of_stages(std::vector<Curve>& curves) const {
    for (Curve curve : std::vector(curves)) {
      if (!curve.variant.empty() || curve.flops_per_item + curve.bytes_per_item == 0 ||
          !catalog_.contains(curve.codelet))
        continue;
      for (const std::string& stage : catalog_.at(curve.codelet).replaces) {
        curve.codelet = stage;
        const auto is_its = [&](const Curve& known) {
          return known.codelet == stage && known.precision == curve.precision;
        };
        if (std::none_of(curves.begin(), curves.end(), is_its)) curves.push_back(curve);
      }
    }
  }

  void require_variant(const schema::Curve& message, const Codelet& codelet,
                       DeviceKind kind) const {
    std::vector<std::string> variants;
    for (const Implementation& implementation : codelet.implementations)
      if (implementation.kind == kind && !implementation.variant.empty())
        variants.push_back(implementation.variant);
    if (!message.variant().empty() &&
        std::find(variants.begin(), variants.end(), message.variant()) == variants.end())
      fail(message, "{} has no variant '{}' for {}{}", codelet.name, message.variant(),
           name_of(kind), suggestion(message.variant(), variants));
  }

  [[nodiscard]] Curve read_curve(const schema::Curve& message, DeviceKind kind) const {
    if (const auto known = catalog_.find(message.codelet()); known != catalog_.end())
      require_variant(message, known->second, kind);
    Curve curve{codelet_of(message), message.variant(), precision_of(message),
                figure(message, "flops_per_item", zero), figure(message, "bytes_per_item", zero)};
    if (message.samples().empty()) fail(message, "the curve has no samples");
    for (const schema::Sample& sample : message.samples()) {
      const double items = figure(sample, "items", positive);
      if (!curve.samples.empty() && items <= curve.samples.back().items)
        fail(sample, "items is {}, but must rise from the last sample's {}", items,
             curve.samples.back().items);
      curve.samples.push_back(
          {items, figure(sample, "seconds", positive), figure(sample, "watts", zero)});
    }
    for (const schema::Width& width : message.widths()) {
      if (width.block_width() == 0 || width.block_width() % block_multiple != 0 ||
          width.block_width() > widest_block)
        fail(width, "block_width must be a multiple of {}, up to {}", block_multiple, widest_block);
      curve.width_slowdown[width.block_width()] = figure(width, "slowdown", positive);
    }
    return curve;
  }

  [[nodiscard]] Network read_cluster(const schema::Cluster& message) const {
    const auto count = [&](const char* name, std::uint32_t value) {
      if (value < 1 || value > most_ranks)
        fail(message, "{} is {}, but must be from 1 to {}", name, value, most_ranks);
      return static_cast<int>(value);
    };
    const Network usual;
    return {count("nodes", message.nodes()),
            count("ranks_per_node", message.has_ranks_per_node() ? message.ranks_per_node() : 1),
            figure(message, "latency", zero),
            figure(message, "rate", positive),
            figure(message, "joules_per_byte", zero),
            figure(message, "message_seconds", zero, usual.message_seconds),
            figure(message, "rate_in_a_node", positive, usual.rate_in_a_node)};
  }

  void add_link(const schema::Link& message, Platform& platform) const {
    Link link{.latency = figure(message, "latency", zero),
              .rate_in = figure(message, "rate_in", positive),
              .rate_out = figure(message, "rate_out", positive),
              .duplex_slowdown = figure(message, "duplex_slowdown", positive, 1),
              .joules_per_byte = figure(message, "joules_per_byte", zero),
              .host_bandwidth = figure(message, "host_bandwidth", zero),
              .contended = !message.uncontended()};
    if (link.duplex_slowdown < 1 || link.duplex_slowdown > 2)
      fail(message, "duplex_slowdown is {}, but must be from 1 to 2", link.duplex_slowdown);
    if (message.devices().empty()) fail(message, "the link lists no devices");
    for (const std::string& name : message.devices()) {
      const auto device = std::find_if(platform.devices.begin(), platform.devices.end(),
                                       [&](const DeviceInfo& known) { return known.name == name; });
      if (device == platform.devices.end())
        fail(message, "there is no device '{}'{}", name,
             suggestion(name, names_of(platform.devices)));
      if (!device->own_memory) fail(message, "{} works in host memory, and needs no link", name);
      if (device->link >= 0) fail(message, "{} has a link already", name);
      device->link = static_cast<int>(platform.links.size());
    }
    platform.links.push_back(link);
  }

  const MessageFile& file_;
  const Catalog& catalog_;
  Strangers strangers_;
};

void write_curve(const Curve& curve, schema::Curve& message) {
  message.set_codelet(curve.codelet);
  message.set_variant(curve.variant);
  message.set_precision(std::string(name_of(curve.precision)));
  message.set_flops_per_item(curve.flops_per_item);
  message.set_bytes_per_item(curve.bytes_per_item);
  for (const Curve::Sample& sample : curve.samples) {
    schema::Sample& added = *message.add_samples();
    added.set_items(sample.items);
    added.set_seconds(sample.seconds);
    added.set_watts(sample.watts);
  }
  for (const auto& [width, slowdown] : curve.width_slowdown) {
    schema::Width& added = *message.add_widths();
    added.set_block_width(width);
    added.set_slowdown(slowdown);
  }
}

void write_fabric(const Fabric& fabric, schema::Fabric& message) {
  message.set_clock_hertz(fabric.clock_hertz);
  message.mutable_banks()->Add(fabric.banks.begin(), fabric.banks.end());
  message.set_pipelines(fabric.pipelines);
  if (fabric.active_watts) message.set_active_watts(*fabric.active_watts);
  message.set_double_operation_joules(fabric.double_operation_joules);
  message.set_single_operation_joules(fabric.single_operation_joules);
}

void write_device(const DeviceInfo& device, schema::Device& message) {
  message.set_name(device.name);
  message.set_model(device.model);
  message.set_flops(device.flops);
  message.set_bandwidth(device.bandwidth);
  message.set_idle_watts(device.idle_watts);
  message.set_busy_watts(device.busy_watts);
  if (device.own_memory)
    message.set_memory_bytes(static_cast<double>(device.memory_bytes));
  else
    message.set_threads(device.threads);
  message.set_spare_cores(device.spare_cores);
  message.set_saturation(device.saturation);
  message.set_launch_seconds(device.launch_seconds);
  message.set_segment_seconds(device.segment_seconds);
  message.set_wake_seconds(device.wake_seconds);
  message.set_driver_watts(device.driver_watts);
  message.set_takes_no_tasks(!device.takes_tasks);
  if (device.kind == DeviceKind::fpga) write_fabric(device.fabric, *message.mutable_fabric());
  if (device.kind == DeviceKind::optical) write_optics(device.optics, *message.mutable_optics());
  for (const Curve& curve : device.curves) write_curve(curve, *message.add_curves());
  for (const Refinement& refined : device.refinements) {
    schema::Refinement& added = *message.add_refinements();
    added.set_codelet(refined.codelet);
    added.set_precision(std::string(name_of(refined.precision)));
    added.set_factor(refined.factor);
    added.mutable_recent()->Add(refined.recent.begin(), refined.recent.end());
  }
}

}  // namespace

Platform open_platform(const std::string& name, const Catalog& catalog) {
  const std::vector<std::string> shipped = names_of(shipped_platforms());
  if (const std::string* const known = nearest(name, shipped, 0))
    return parse_platform(*known, std::string(shipped_platforms().at(*known)), FileFormat::text,
                          catalog);
  if (!std::filesystem::path(name).has_extension())
    throw InputError("--platform: '{}' is neither a file nor a shipped platform{}", name,
                     suggestion(name, shipped));
  const FileFormat format = format_of(name, "platform");
  return parse_platform(name, read_whole(name, "platform"), format, catalog);
}

Platform parse_platform(const std::string& name, std::string content, FileFormat format,
                        const Catalog& catalog, Strangers strangers) {
  const MessageFile file(
      name, std::move(content), format,
      {schema::Platform::default_instance(), "platform", platform_format_version});
  return Reader(file, catalog, strangers).read();
}

std::string platform_text(const Platform& platform, FileFormat format) {
  schema::Platform message;
  message.set_name(platform.name);
  message.set_host_bytes(static_cast<double>(platform.host_bytes));
  message.set_split_margin(platform.split_margin);
  message.set_split_margin_seconds(platform.split_margin_seconds);
  message.set_format_version(platform_format_version);
  for (const DeviceInfo& device : platform.devices) write_device(device, *message.add_devices());
  for (int index = 0; index < std::ssize(platform.links); ++index) {
    const Link& link = platform.links[index];
    schema::Link& added = *message.add_links();
    for (const DeviceInfo& device : platform.devices)
      if (device.link == index) added.add_devices(device.name);
    added.set_latency(link.latency);
    added.set_rate_in(link.rate_in);
    added.set_rate_out(link.rate_out);
    added.set_joules_per_byte(link.joules_per_byte);
    added.set_duplex_slowdown(link.duplex_slowdown);
    added.set_host_bandwidth(link.host_bandwidth);
    added.set_uncontended(!link.contended);
  }
  return serialize(message, format);
}

}  // namespace taskrun
