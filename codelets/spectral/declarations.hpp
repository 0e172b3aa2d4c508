// What the declarations of the spectral codelets share.
#pragma once

#include "devices/device.hpp"

namespace taskrun::spectral {

void add_sphere_stages(Catalog& catalog);
void add_sphere_operators(Catalog& catalog);
void add_area_codelets(Catalog& catalog);
void add_standard_cases(Catalog& catalog);

// With one array of these dimensions for each field.
Port fields_port(std::string name, Access access, std::vector<std::string> dimensions,
                 std::string description);

Parameter grid_parameter();
Parameter truncation_parameter();
Parameter radius_parameter();
Parameter vector_parameter();

// What is wrong with a transform between these ports, whose first arguments are grid and
// truncation.
std::string validate_sphere(const Call& call, size_t grid_port, size_t spec_port);

// What is wrong if a port's fields have another size than that of the expression, or nothing.
std::string require_size(const Call& call, size_t port, std::int64_t size, std::string_view what,
                         std::string_view expression);

template <class Real>
Real* first_field(void* data, BlockRange fields, std::int64_t reals) {
  return static_cast<Real*>(data) + fields.first * reals;
}

// An operator has at most five.
template <class Real>
std::array<Real*, 5> real_ports(void* const* data, int count) {
  std::array<Real*, 5> ports{};
  for (int port = 0; port < count; ++port) ports[port] = static_cast<Real*>(data[port]);
  return ports;
}

// With factors on the first estimates, which come from the roofline.
template <template <class Real> class KernelOf>
std::vector<Implementation> slowed(double on_cpu, double on_cuda) {
  std::vector<Implementation> both = on_cpu_and_cuda<KernelOf>();
  both.front().cost_factor = on_cpu;
  both.back().cost_factor = on_cuda;
  return both;
}

}  // namespace taskrun::spectral
