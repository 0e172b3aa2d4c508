// What the optical forms of all codelets share: they turn fields into fields, know how far they are
// from the digital result, and tell the planner what to expect.
#pragma once

#include <cmath>
#include <optional>
#include <span>

#include "devices/device.hpp"

namespace taskrun::optical {

// Squared norms, without the field's mean.
struct Deviation {
  double error = 0, exact = 0;

  void add(double found, double wanted, double weight) {
    error += weight * (found - wanted) * (found - wanted);
    exact += weight * wanted * wanted;
  }
  void add(const Deviation& other, double weight) {
    error += weight * other.error;
    exact += weight * other.exact;
  }
  [[nodiscard]] double relative() const { return error == 0 ? 0 : std::sqrt(error / exact); }
};

using Field = std::vector<double>;

struct Result {
  Field field;
  Deviation deviation{};
};

// A field less its mean, with a largest magnitude of 1.
struct Anomaly {
  Anomaly(Field field, double mean);

  Field values;
  double scale = 0;  // 0 for a field that is constant but for rounding
};

class Emulation {
 public:
  virtual ~Emulation() = default;

  // `filter_data` has the port from which the task makes its filter, if it has one.
  virtual std::vector<Result> run(const std::vector<Field>& fields, const Field& filter_data) = 0;
  // The largest relative error among made-up fields with a steep and a white spectrum.
  virtual double probe() = 0;
};

// The optical form of a codelet, on one of the processors.
struct Form {
  std::string processor;
  int input_port, output_port;
  std::optional<int> filter_port;
  // All but the error.
  std::function<OpticalWork(const Call&, const Optics&)> describe;
  // For a call without an obstacle. A probe may do with fewer tiles.
  std::function<std::unique_ptr<Emulation>(const Call&, const Optics&, Device& cpu, bool is_probe)>
      emulate;
};

Implementation implementation_of(const Form& form);

// The digital preparation of the input, which the device's controller does as a CPU would.
Implementation on_the_controller(std::unique_ptr<Kernel> (*prepare)(const KernelSetup&));

// What is wrong if light of this size does not fit the panels, or nothing.
std::string require_panel(const Optics& optics, std::int64_t columns, std::int64_t rows,
                          std::string_view why);

}  // namespace taskrun::optical
