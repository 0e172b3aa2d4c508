#include <cstdint>
#include <fstream>
#include <utility>
#include <vector>

#include "devices/meter.hpp"

namespace taskrun {
namespace {

namespace fs = std::filesystem;

template <class Value>
std::optional<Value> read_value(const fs::path& file) {
  Value value{};
  if (std::ifstream stream(file); stream >> value) return value;
  return std::nullopt;
}

// In microjoules.
class Zone {
 public:
  explicit Zone(const fs::path& folder)
      : counter_(folder / "energy_uj"),
        range_(read_value<std::int64_t>(folder / "max_energy_range_uj").value_or(0)),
        last_(read_value<std::int64_t>(counter_)) {}

  [[nodiscard]] bool is_readable() const { return last_.has_value(); }

  std::optional<std::int64_t> advance() {
    const auto now = read_value<std::int64_t>(counter_);
    const auto before = std::exchange(last_, now);
    if (!now || !before) return std::nullopt;
    if (*now >= *before) return *now - *before;
    if (range_ < *before) return std::nullopt;  // it wrapped, and nothing says where
    return range_ - *before + *now;
  }

 private:
  fs::path counter_;
  std::int64_t range_;
  std::optional<std::int64_t> last_;
};

class Rapl : public Meter {
 public:
  explicit Rapl(std::vector<Zone> zones) : zones_(std::move(zones)) {}

  std::optional<double> read() override {
    double microjoules = 0;
    bool is_known = true;
    for (Zone& zone : zones_) {
      const std::optional<std::int64_t> used = zone.advance();
      is_known &= used.has_value();
      microjoules += static_cast<double>(used.value_or(0));
    }
    return is_known ? std::optional(microjoules * 1e-6) : std::nullopt;
  }

 private:
  std::vector<Zone> zones_;
};

}  // namespace

// Cores and uncore are parts of a package, psys holds it, and intel-rapl-mmio repeats it.
std::unique_ptr<Meter> open_rapl(const fs::path& powercap) {
  std::vector<Zone> zones;
  bool has_package = false;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(powercap, absent)) {
    if (!entry.path().filename().string().starts_with("intel-rapl:")) continue;
    const std::string name = read_value<std::string>(entry.path() / "name").value_or("");
    if (!name.starts_with("package") && name != "dram") continue;
    has_package |= name != "dram";
    if (!zones.emplace_back(entry.path()).is_readable()) return nullptr;
  }
  return has_package ? std::make_unique<Rapl>(std::move(zones)) : nullptr;
}

}  // namespace taskrun
