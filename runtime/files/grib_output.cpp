#include "runtime/files/grib_output.hpp"

#include <cmath>
#include <fstream>

#include "graphs/extension.hpp"

namespace taskrun {
namespace {

// Packing with fewer would lose more than single precision does.
constexpr long least_bits = 24;
constexpr long most_bits = 32;

// Its numbers have 32 bits, and need room for scaling.
constexpr double most_magnitude = 1e25;

// In editions 1 and 2.
using LevelType = std::pair<long, long>;
constexpr LevelType model_level{109, 105};
constexpr LevelType above_ground{105, 103};

void set_level(GribMessage& message, LevelType type, long level) {
  const bool is_first = message.number("edition") == 1;
  message.set(is_first ? "indicatorOfTypeOfLevel" : "typeOfFirstFixedSurface",
              is_first ? type.first : type.second);
  message.set("level", level);
}

void set_parameter(GribMessage& message, std::optional<long> parameter) {
  constexpr long unknown = 255;
  if (parameter) return message.set("paramId", *parameter);
  if (message.number("edition") == 1) {
    message.set("table2Version", 2);  // the WMO's
    return message.set("indicatorOfParameter", unknown);
  }
  for (const char* const key : {"discipline", "parameterCategory", "parameterNumber"})
    message.set(key, unknown);
}

double values_in_outputs(const Problem& problem) {
  double values = 0;
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer)
    if (problem.buffers[buffer].is_output)
      values += problem.bytes(buffer) / static_cast<double>(problem.element_bytes(buffer));
  return values;
}

}  // namespace

GribOutput::GribOutput(const std::string& name, const Problem& problem, const InputFiles* inputs)
    : file_(name, values_in_outputs(problem) * least_bits / 8),
      edition_(has_extension(name, {".grib1", ".grb1"})   ? 1
               : has_extension(name, {".grib2", ".grb2"}) ? 2
                                                          : 0) {
  for (int index = 0; index < std::ssize(problem.buffers); ++index) {
    const Buffer& buffer = problem.buffers[index];
    if (!buffer.is_output) continue;
    const Dimension* const dimension = problem.horizontal(index);
    if (dimension == nullptr)
      throw InputError(
          "{}: '{}' is neither on a Gaussian grid nor spherical harmonics, so GRIB cannot hold it; "
          "write NetCDF",
          name, buffer.name);
    const Output& output =
        outputs_.emplace_back(Output{index,
                                     {dimension->grid, dimension->truncation.value_or(0)},
                                     lineage_of(problem, index, inputs),
                                     grib_parameter_of(buffer.dataset)});
    Output trial = output;  // what ecCodes refuses shows before the run
    trial.geometry = {Grid::named("O2")};
    static_cast<void>(message_for(trial, 0, std::vector<double>(Grid::named("O2").points())));
  }
  if (outputs_.empty()) throw InputError("{}: the graph has no outputs to write", name);
}

std::unique_ptr<GribMessage> GribOutput::message_for(const Output& output, std::int64_t field,
                                                     std::vector<double> values) const {
  for (double& value : values) {
    if (!(std::abs(value) < most_magnitude))
      throw InputError("GRIB cannot hold the value {}", value);
    if (std::abs(value) < 1 / most_magnitude) value = 0;
  }
  const auto& [sources, is_same_quantity] = output.lineage;
  const GribFile::Field* const source = sources.empty() ? nullptr : sources[field % sources.size()];
  std::unique_ptr<GribMessage> message =
      source != nullptr ? source->message()
                        : GribMessage::blank(file_.name(), edition_ == 1 ? 1 : 2);
  message->replace(output.geometry, values,
                   std::clamp(std::lround(message->number("bitsPerValue")), least_bits, most_bits));
  try {
    if (source != nullptr && edition_ > 0) message->set("edition", edition_);
  } catch (const InputError&) {
    throw InputError(
        "{}: {} has a parameter or levels that GRIB {} lacks; name a .grib file to keep its "
        "edition",
        file_.name(), source->origin(), edition_);
  }
  if (source == nullptr || !is_same_quantity) set_parameter(*message, output.parameter);
  if (source == nullptr)
    set_level(*message, model_level, field + 1);
  else if (!is_same_quantity && source->height > 0)
    set_level(*message, above_ground, source->height);
  return message;
}

// The outputs take turns, so that the two parts of a wind stay together.
void GribOutput::write(const Collector& collector) const {
  const Problem& problem = collector.execution().problem();
  std::int64_t fields = 0;
  for (const Output& output : outputs_)
    fields = std::max(fields, problem.extent(output.buffer).points);
  file_.replace([&](const std::filesystem::path& path) {
    std::ofstream stream(path, std::ios::binary);
    std::vector<double> values;
    for (std::int64_t field = 0; field < fields && stream; ++field) {
      for (const Output& output : outputs_) {
        if (field >= problem.extent(output.buffer).points) continue;
        const auto take = [&](const HostView& view) {
          view.alone().visit([&](const auto* own) { values.assign(own, own + view.layout.rows); });
        };
        collector.for_each_piece(output.buffer, take, {field, field + 1});
        try {
          stream << message_for(output, field, values)->bytes();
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
