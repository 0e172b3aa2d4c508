#include <fmt/core.h>

#include "codelets/spectral/declarations.hpp"

namespace taskrun {
namespace spectral {

Port fields_port(std::string name, Access access, std::vector<std::string> dimensions,
                 std::string description) {
  dimensions.emplace_back("field");
  return {std::move(name), access, std::move(dimensions), "", std::move(description)};
}

Parameter grid_parameter() { return {"grid", {}, "the Gaussian grid", ValueType::grid}; }

Parameter truncation_parameter() {
  return {"truncation", {}, "the highest degree", ValueType::truncation};
}

Parameter radius_parameter() {
  return {"radius", 6371229.0, "of the sphere, in metres", ValueType::real, above_zero};
}

Parameter vector_parameter() {
  return {"vector", 0.0, "one more degree, and division by the cosine of latitude",
          ValueType::boolean};
}

std::string require_size(const Call& call, size_t port, std::int64_t size, std::string_view what,
                         std::string_view expression) {
  if (call.extents[port].rows == size) return {};
  return fmt::format("the {} have {} values in a field, but need {}, which is {}", what,
                     call.extents[port].rows, expression, size);
}

}  // namespace spectral

void add_spectral_codelets(Catalog& catalog) {
  Catalog family;
  spectral::add_sphere_stages(family);
  spectral::add_sphere_operators(family);
  spectral::add_area_codelets(family);
  spectral::add_standard_cases(family);
  for (auto& entry : family) entry.second.takes_fields = true;
  catalog.merge(family);
}

}  // namespace taskrun
