#include "codelets/cloudsc/atmosphere.hpp"

#include <array>

#include "codelets/cloudsc/signature.hpp"
#include "codelets/cloudsc/weather.hpp"
#include "devices/kernel.hpp"
#include "devices/patterns/median_dual.hpp"

namespace taskrun::cloudsc {
namespace {

template <class Real>
class AtmosphereKernel : public Kernel {
 public:
  explicit AtmosphereKernel(const KernelSetup& setup)
      : layouts_(setup.layouts.begin(), setup.layouts.end()),
        levels_(make_levels(layouts_[PT].rows)),
        globe_(setup.call.arguments.empty() ? nullptr
                                            : mesh::MedianDual::of(Grid(setup.call.arguments[0]))) {
  }

  void run(void* const* data, BlockRange blocks, Stream) const override {
    const std::int64_t width = layouts_[PT].width;
    for (std::int64_t block = blocks.first; block < blocks.end; ++block)
      for (std::int64_t offset = 0; offset < width; offset += most_in_a_group)
        fill_group(data, block, offset,
                   static_cast<int>(std::min(most_in_a_group, width - offset)));
  }

 private:
  static constexpr std::int64_t most_in_a_group = block_multiple;

  [[nodiscard]] Weather weather_in(std::int64_t column) const {
    if (!globe_) return weather_of(column);
    const mesh::Point point = globe_->point(static_cast<int>(column % globe_->nodes()));
    return weather_at(point.longitude, point.latitude);
  }

  void fill_group(void* const* data, std::int64_t block, std::int64_t offset, int group) const {
    const std::int64_t first_column = block * layouts_[PT].width + offset;
    const auto row = [&](int field, std::int64_t index) {
      const BlockLayout& layout = layouts_[field];
      return (block * layout.rows + index) * layout.width + offset;
    };
    const auto set_row = [&](int field, std::int64_t index, const auto& value_of) {
      if (data[field] == nullptr) return;
      Real* const values = static_cast<Real*>(data[field]) + row(field, index);
      for (int i = 0; i < group; ++i) values[i] = static_cast<Real>(value_of(i));
    };

    std::array<Weather, most_in_a_group> weather{};
    for (int i = 0; i < group; ++i) {
      weather[i] = weather_in(first_column + i);
      for (const int field : {LDCUM, KTYPE})
        if (data[field] != nullptr)
          static_cast<std::int32_t*>(data[field])[row(field, 0) + i] =
              weather[i].convection > 0 ? 1 : 0;
    }
    set_row(PLSM, 0, [&](int i) { return weather[i].land; });
    set_row(PAPH, 0, [](int) { return 0; });

    const std::int64_t count = std::ssize(levels_);
    std::array<Layer, most_in_a_group> layer;
    for (std::int64_t k = 0; k < count; ++k) {
      for (int i = 0; i < group; ++i)
        layer[i] = make_layer(weather[i], levels_, first_column + i, k);
      for (int field = PT; field < PLSM; ++field)
        if (layouts_[field].rows == count)
          set_row(field, k, [&](int i) { return layer[i].value[field]; });
      set_row(PAPH, k + 1, [&](int i) { return levels_[k].lower * weather[i].surface_pressure; });
      for (int x = 0; x < species; ++x) {
        set_row(PCLV, x * count + k, [&](int i) { return layer[i].water[x]; });
        set_row(TENDENCY_TMP_CLD, x * count + k, [&](int i) { return layer[i].water_tendency[x]; });
      }
    }
  }

  std::vector<BlockLayout> layouts_;
  std::vector<Level> levels_;
  std::shared_ptr<const mesh::MedianDual> globe_;
};

}  // namespace

Codelet atmosphere_codelet() {
  return {.name = "cloudsc-atmosphere",
          .description = "a varied atmosphere with clouds, rain and snow, as input for CLOUDSC",
          .ports = atmosphere_signature().ports,
          .fixed_sizes = fixed_sizes(),
          .implementations = {{DeviceKind::cpu, prepare<AtmosphereKernel>}}};
}

Codelet globe_codelet() {
  Codelet codelet = atmosphere_codelet();
  codelet.name = "cloudsc-globe";
  codelet.description = "the same on an octahedral grid, smooth and without forcing";
  codelet.parameters = {{"grid", {}, "the octahedral grid", ValueType::grid}};
  codelet.validate = [](const Call& call) { return mesh::fault_of(Grid(call.arguments[0])); };
  return codelet;
}

}  // namespace taskrun::cloudsc
