#include "codelets/optical/projector.hpp"

#include <set>

#include "codelets/optical/alignment.hpp"
#include "devices/optical/camera.hpp"

namespace taskrun::optical {
namespace {

double pixels_of(const Geometry& geometry) {
  return static_cast<double>(geometry.filter_columns()) * geometry.panel_rows();
}

// Where each stratum of filters starts, and then the end. A steep spectrum needs the first filters
// one by one, and a white one needs even steps.
std::set<int> strata_of(int filters, int count) {
  std::set<int> starts{0};
  for (int index = 0; index <= count; ++index) {
    starts.insert(static_cast<int>(std::lround(std::pow(filters, 1.0 * index / count))));
    starts.insert(static_cast<int>(std::int64_t{filters} * index / count));
  }
  return starts;
}

}  // namespace

OpticalWork Basis::work(const Optics& optics) const {
  const double pixels = static_cast<double>(optics.panel_width) * optics.panel_height;
  return {.obstacle = require_panel(optics, geometry.panel_columns(), geometry.panel_rows(),
                                    ", with their padding,"),
          .tiles = geometry.tiles(),
          .advantage = advantage_of_tiles(geometry.tiles(), pixels),
          .frames = 4.0 * filters - 2.0 * real_filters,
          .changes_filter = true,
          .calibration_frames = 12.0 * filters - 8.0 * real_filters + alignment_frames(optics),
          .filter_bytes = filters * filter_bytes(optics, pixels_of(geometry))};
}

Projector::Projector(Device& cpu, const Optics& optics, std::unique_ptr<const Basis> basis)
    : cpu_(cpu),
      basis_(std::move(basis)),
      modulator_(aligned_modulator(cpu, optics)),
      correlator_(cpu, optics, basis_->geometry),
      panel_(modulator_, basis_->geometry.filter_columns(), basis_->geometry.panel_rows()),
      cache_(basis_->filters) {}

// A tile without an image shows the reference alone. A pair of frames is one read-out.
Projector::Readings Projector::read(const Mounted& filter, std::span<const Image* const> images,
                                    std::optional<std::uint64_t> noise_key) {
  const Geometry& geometry = basis_->geometry;
  const int levels = modulator_.optics.input_levels;
  Plane frame = correlator_.frame();
  Readings readings;
  for (const Image& reference : filter.projection.references) {
    std::vector<double> pair;
    for (const double sign : {1.0, -1.0}) {
      for (int tile = 0; tile < geometry.tiles(); ++tile) {
        const double* const image = tile < std::ssize(images) ? images[tile]->data() : nullptr;
        correlator_.draw(frame, tile, [&](int at) {
          return nearest_amplitude(
              0.5 + (image != nullptr ? image[at] : 0) / 4 + sign * reference[at] / 4, levels);
        });
      }
      const std::vector<double> intensities = correlator_.expose(filter.response, frame);
      for (int tile = 0; tile < geometry.tiles(); ++tile)
        for (const Projection::Target& target : filter.projection.targets)
          pair.push_back(intensities[tile + target.wave]);
      ++frames_;
    }
    if (noise_key) read_out(modulator_.optics, keyed(*noise_key, readings.size()), pair);
    std::vector<double>& differences = readings.emplace_back(pair.size() / 2);
    for (size_t at = 0; at < differences.size(); ++at)
      differences[at] = pair[at] - pair[differences.size() + at];
  }
  return readings;
}

Projector::Calibration Projector::calibrate(const Mounted& filter) {
  Calibration calibration{read(filter, {}, std::nullopt), {}, {}};
  for (const Image& reference : filter.projection.references) {
    const std::vector<const Image*> everywhere(basis_->geometry.tiles(), &reference);
    calibration.lit.push_back(read(filter, everywhere, std::nullopt));
    calibration.exact.push_back(correlator_.exact(filter.projection.pattern, reference));
  }
  return calibration;
}

Light Projector::Calibration::solve(const Readings& readings, size_t at,
                                    const Projection::Target& target) const {
  const auto linear = [&](const Readings& of, int reference) {
    return of[reference][at] - unlit[reference][at];
  };
  const auto times = [&](double numerator, double denominator, int reference) {
    return denominator == 0 ? 0 : numerator / denominator * exact[reference][target.wave];
  };
  if (target.imaginary < 0) return times(linear(readings, 0), linear(lit[0], 0), 0);
  const auto cross = [&](const Readings& a, const Readings& b) {
    return linear(a, 0) * linear(b, 1) - linear(a, 1) * linear(b, 0);
  };
  const double determinant = cross(lit[0], lit[1]);
  return times(cross(readings, lit[1]), determinant, 0) +
         times(cross(lit[0], readings), determinant, 1);
}

std::vector<Deviation> Projector::project(int filter, const std::vector<Anomaly>& images,
                                          const std::vector<std::uint64_t>& keys,
                                          std::vector<Field>* outputs) {
  constexpr double most_kept_bytes = 256e6;
  Mounted mounted{basis_->projection(filter), {}};
  Projection& projection = mounted.projection;
  for (Image& reference : projection.references)
    reference = Anomaly(std::move(reference), 0).values;
  Cached& cached = cache_[filter];
  if (cached.shown.values.empty())
    cached.shown = panel_.show(correlator_.filter_for(projection.pattern));
  mounted.response = correlator_.mount(cached.shown);
  if (outputs == nullptr ||
      (filter + 1) * pixels_of(basis_->geometry) * sizeof(Light) > most_kept_bytes)
    cached.shown = {};
  if (cached.calibration.unlit.empty()) cached.calibration = calibrate(mounted);

  std::vector<Deviation> deviations(images.size());
  const size_t tiles = basis_->geometry.tiles();
  for (size_t first = 0; first < images.size(); first += tiles) {
    std::vector<const Image*> set;
    for (size_t field = first; field < std::min(first + tiles, images.size()); ++field)
      set.push_back(&images[field].values);
    const Readings readings = read(mounted, set, keyed(keys[first], filter));
    size_t at = 0;
    for (size_t field = first; field < first + set.size(); ++field) {
      const double scale = images[field].scale;
      const std::vector<Light> exact = correlator_.exact(projection.pattern, images[field].values);
      for (const Projection::Target& target : projection.targets) {
        const Light found = cached.calibration.solve(readings, at++, target);
        const auto take = [&](int place, double value, double wanted) {
          if (place < 0 || scale == 0) return;
          deviations[field].add(value, wanted, target.weight);
          if (outputs != nullptr) (*outputs)[field][place] = scale * value;
        };
        take(target.real, found.real(), exact[target.wave].real());
        take(target.imaginary, found.imag(), exact[target.wave].imag());
      }
    }
  }
  return deviations;
}

std::vector<Result> Projector::run(const std::vector<Field>& fields, const Field&) {
  std::vector<Anomaly> images;
  std::vector<double> means;
  std::vector<std::uint64_t> keys;
  for (const Field& field : fields) {
    auto [image, mean] = basis_->image_and_mean(field);
    keys.push_back(keyed(keys.size(), image.values));
    images.push_back(std::move(image));
    means.push_back(mean);
  }
  std::vector<Field> outputs(fields.size(), Field(basis_->outputs));
  std::vector<std::vector<Deviation>> deviations(basis_->filters);
  cpu_.share_out(1, basis_->filters, [&](Device::Piece piece) {
    deviations[piece.index] = project(static_cast<int>(piece.index), images, keys, &outputs);
  });
  std::vector<Result> results;
  for (size_t field = 0; field < fields.size(); ++field) {
    basis_->add_mean(means[field], outputs[field]);
    Result& result = results.emplace_back(Result{std::move(outputs[field])});
    for (const std::vector<Deviation>& some : deviations) result.deviation.add(some[field], 1);
  }
  return results;
}

// One filter stands for each stratum, so that planning stays quick.
double Projector::probe() {
  const Optics& optics = modulator_.optics;
  const bool searches = optics.filter == Optics::Filter::one_panel && optics.searches;
  const double affordable =
      std::min((searches ? 2e5 : 6e6) / pixels_of(basis_->geometry), basis_->filters / 12.0);
  const std::set<int> starts =
      strata_of(basis_->filters, static_cast<int>(std::clamp(affordable, 10.0, 32.0)));
  std::vector<Anomaly> images;
  for (const bool is_steep : {true, false})
    images.push_back(basis_->image_and_mean(basis_->probe_field(is_steep)).first);
  std::vector<Deviation> totals(images.size());
  for (auto first = starts.begin(), end = std::next(first); end != starts.end(); first = end++) {
    const std::vector<Deviation> found = project((*first + *end) / 2, images, {0, 1}, nullptr);
    for (size_t image = 0; image < images.size(); ++image)
      totals[image].add(found[image], *end - *first);
  }
  return std::max(totals[0].relative(), totals[1].relative());
}

}  // namespace taskrun::optical
