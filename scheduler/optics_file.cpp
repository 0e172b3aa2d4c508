#include "scheduler/optics_file.hpp"

#include <algorithm>

#include "graphs/error.hpp"
#include "taskrun/platform.pb.h"

namespace taskrun {
namespace {

constexpr double most_levels = 1 << 16;

// Calls visit(name, setting, least, most) for each number. Its type in the schema is `double` for a
// double, and else `uint32`.
template <class Settings, class Visit>
void for_each_number(Settings& optics, const Visit& visit) {
  visit("panel_width", optics.panel_width, 2, 1 << 14);
  visit("panel_height", optics.panel_height, 2, 1 << 14);
  visit("most_tiles", optics.most_tiles, 0, 1 << 30);
  visit("input_hertz", optics.input_hertz, 1e-3, 1e15);
  visit("filter_hertz", optics.filter_hertz, 1e-3, 1e15);
  visit("filter_cache_bytes", optics.filter_cache_bytes, 0, 1e18);
  visit("input_levels", optics.input_levels, 0, most_levels);
  visit("filter_levels", optics.filter_levels, 0, most_levels);
  visit("crosstalk", optics.crosstalk, 0, 1);
  visit("aberration", optics.aberration, 0, 100);
  visit("annealing_steps", optics.annealing_steps, 0, 1e5);
  visit("camera_bits", optics.camera_bits, 0, 32);
  visit("camera_noise", optics.camera_noise, 0, 1);
  visit("camera_samples", optics.camera_samples, 1, 9);
  visit("seed", optics.seed, 0, UINT32_MAX);
}

std::vector<std::complex<double>> read_curve(const MessageFile& file,
                                             const schema::Optics& message) {
  std::vector<std::complex<double>> curve;
  for (const schema::Level& level : message.curve()) {
    const Place place{&file, &level};
    if (!level.has_amplitude() || !level.has_phase())
      refuse(place, "a level of the operating curve needs an amplitude and a phase");
    if (!(level.amplitude() >= 0 && level.amplitude() <= 1))
      refuse(
          place,
          "the operating curve has the amplitude {}, but a panel passes from 0 to 1 of the light",
          level.amplitude());
    if (!std::isfinite(level.phase()))
      refuse(place, "the operating curve has the phase {}, which must be finite", level.phase());
    curve.push_back(std::polar(level.amplitude(), level.phase()));
  }
  if (curve.empty()) return curve;
  const Place place{&file, &message};
  if (curve.size() != Optics::curve_levels)
    refuse(place, "the operating curve has {} levels, but needs {}", curve.size(),
           Optics::curve_levels);
  if (std::count(curve.begin(), curve.end(), curve.front()) == Optics::curve_levels)
    refuse(place,
           "all levels of the operating curve are the same, so each filter would map to a blank "
           "panel");
  if (message.filter() != schema::Optics::ONE_PANEL)
    refuse(place, "an operating curve is that of a single panel, and needs filter: ONE_PANEL");
  return curve;
}

}  // namespace

Optics read_optics(const MessageFile& file, const schema::Optics& message) {
  const Place place{&file, &message};
  Optics optics;
  if (!schema::Optics::Filter_IsValid(message.filter()))
    refuse(place, "there is no filter {}", static_cast<int>(message.filter()));
  optics.filter = static_cast<Optics::Filter>(message.filter());
  constexpr double binary_hertz = 20e3;
  if (optics.filter == Optics::Filter::binary) optics.filter_hertz = binary_hertz;
  for_each_number(
      optics, [&]<class Number>(const char* name, Number& setting, double least, double most) {
        const auto* const field = schema::Optics::GetDescriptor()->FindFieldByName(name);
        const auto* const reflection = schema::Optics::GetReflection();
        if (!reflection->HasField(message, field)) return;
        const double value = std::is_same_v<Number, double> ? reflection->GetDouble(message, field)
                                                            : reflection->GetUInt32(message, field);
        if (!(value >= least && value <= most))
          refuse(place, "{} is {}, but must be from {} to {}", name, value, least, most);
        setting = static_cast<Number>(value);
      });
  if (optics.input_levels == 1 || optics.filter_levels == 1)
    refuse(place, "a panel of one level is blank; 0 levels mean any value");
  if (optics.crosstalk > 0 && optics.filter != Optics::Filter::two_panels)
    refuse(place, "crosstalk arises between two panels, and needs filter: TWO_PANELS");
  if (!message.processors().empty()) optics.processors.clear();
  for (const std::string& name : message.processors()) {
    const std::vector<std::string> all = Optics().processors;
    const std::string* const known = nearest(name, all, 0);
    if (known == nullptr)
      refuse(place, "there is no processor '{}'{}", name, suggestion(name, all));
    optics.processors.push_back(*known);
  }
  optics.has_uniform_filter = message.uniform_filter();
  optics.searches = !message.has_search() || message.search();
  optics.curve = read_curve(file, message);
  return optics;
}

void write_optics(const Optics& optics, schema::Optics& message) {
  for_each_number(optics, [&]<class Number>(const char* name, Number setting, double, double) {
    const auto* const field = schema::Optics::GetDescriptor()->FindFieldByName(name);
    if constexpr (std::is_same_v<Number, double>)
      schema::Optics::GetReflection()->SetDouble(&message, field, setting);
    else
      schema::Optics::GetReflection()->SetUInt32(&message, field, setting);
  });
  for (const std::string& name : optics.processors) message.add_processors(name);
  message.set_uniform_filter(optics.has_uniform_filter);
  message.set_filter(static_cast<schema::Optics::Filter>(optics.filter));
  message.set_search(optics.searches);
  for (const std::complex<double> value : optics.curve) {
    schema::Level& level = *message.add_curve();
    level.set_amplitude(std::min(std::abs(value), 1.0));
    level.set_phase(std::arg(value));
  }
}

}  // namespace taskrun
