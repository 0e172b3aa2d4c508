#include "runtime/files/grib_output.hpp"

#include <cmath>
#include <fstream>

#include "graphs/extension.hpp"

namespace taskrun {
namespace {

// Packing with fewer would lose more than single precision does.
constexpr long least_bits = 24;
constexpr long most_bits = 32;

double values_in_outputs(const Problem& problem) {
  double values = 0;
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer)
    if (problem.buffers[buffer].is_output)
      values += problem.bytes(buffer) / static_cast<double>(problem.element_bytes(buffer));
  return values;
}

}  // namespace

GribOutput::GribOutput(const std::string& name, const Problem& problem, const GribFile* inputs)
    : file_(name, values_in_outputs(problem) * least_bits / 8) {
  for (int index = 0; index < std::ssize(problem.buffers); ++index) {
    const Buffer& buffer = problem.buffers[index];
    if (!buffer.is_output) continue;
    const Dimension* const dimension = problem.horizontal(index);
    if (dimension == nullptr)
      throw InputError(
          "{}: '{}' is neither on a Gaussian grid nor spherical harmonics, so GRIB cannot hold it; "
          "write NetCDF",
          name, buffer.name);
    std::optional<GribLineage> lineage = lineage_of(buffer.dataset, inputs);
    if (!lineage)
      throw InputError(
          "{}: GRIB has no parameter for '{}', only for spec, vor, div, grid, u and v; write "
          "NetCDF",
          name, buffer.dataset);
    if (lineage->sources.empty()) GribMessage::blank(name);  // a missing ecCodes shows now
    outputs_.push_back(
        {index, {dimension->grid, dimension->truncation.value_or(0)}, std::move(*lineage)});
  }
  if (outputs_.empty()) throw InputError("{}: the graph has no outputs to write", name);
}

std::unique_ptr<GribMessage> GribOutput::message_for(const Output& output, std::int64_t field,
                                                     std::span<const double> values) const {
  const auto& [sources, parameter] = output.lineage;
  std::unique_ptr<GribMessage> message = sources.empty()
                                             ? GribMessage::blank(file_.name())
                                             : sources[field % sources.size()]->message();
  message->replace(output.geometry, values,
                   std::clamp(std::lround(message->number("bitsPerValue")), least_bits, most_bits));
  if (parameter) message->set("paramId", *parameter);
  if (sources.empty()) message->set("level", field + 1);
  if (has_extension(file_.name(), {".grib1", ".grb1"})) message->set("edition", 1);
  if (has_extension(file_.name(), {".grib2", ".grb2"})) message->set("edition", 2);
  return message;
}

// The outputs take turns, so that the two parts of a wind stay together.
void GribOutput::write(Execution& execution) const {
  std::vector<HostView> views;
  std::int64_t fields = 0;
  for (const Output& output : outputs_)
    fields = std::max(fields, views.emplace_back(execution.read(output.buffer)).layout.points);
  file_.replace([&](const std::filesystem::path& path) {
    std::ofstream stream(path, std::ios::binary);
    std::vector<double> values;
    for (std::int64_t field = 0; field < fields && stream; ++field) {
      for (size_t index = 0; index < views.size(); ++index) {
        const BlockLayout& layout = views[index].layout;
        if (field >= layout.points) continue;
        views[index].visit([&](const auto* all) {
          values.assign(all + field * layout.rows, all + (field + 1) * layout.rows);
        });
        try {
          stream << message_for(outputs_[index], field, values)->bytes();
        } catch (const InputError& error) {
          throw RunError("{}: cannot be written: {}", file_.name(), error.what());
        }
      }
    }
    if (!stream.flush())
      throw RunError("{}: cannot be written: {}", file_.name(),
                     std::generic_category().message(errno));
  });
}

}  // namespace taskrun
