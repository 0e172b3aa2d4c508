#include "codelets/optical/emulation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "devices/optical/optical_device.hpp"
#include "graphs/error.hpp"

namespace taskrun::optical {
namespace {

// Real fields have higher peaks than the probes, and errors grow with those.
constexpr double margin = 2.5;
constexpr double error_of_ideal_optics = 1e-9;

// To two digits, so that a message can name a tolerance that suffices.
double rounded_up(double error) {
  return std::stod(
      fmt::format("{:.1e}", error + 0.05 * std::pow(10, std::floor(std::log10(error)))));
}

OpticalWork assess(const Form& form, const Call& call, const Optics& optics) {
  if (std::count(optics.processors.begin(), optics.processors.end(), form.processor) == 0)
    return {.obstacle = fmt::format("it has no {} processor", form.processor)};
  OpticalWork work = form.describe(call, optics);
  if (!work.obstacle.empty()) return work;
  try {
    CpuDevice cpu({.name = "probe"});
    work.error = margin * form.emulate(call, optics, cpu, true)->probe();
  } catch (const InputError& fault) {
    return {.obstacle = fault.what()};
  }
  if (!std::isfinite(work.error)) return {.obstacle = "its camera sees no signal"};
  work.error = work.error > error_of_ideal_optics ? rounded_up(work.error) : error_of_ideal_optics;
  return work;
}

template <class Real>
class OpticalKernel : public Kernel {
 public:
  OpticalKernel(Form form, const KernelSetup& setup)
      : form_(std::move(form)),
        device_(setup.device.info().name),
        layouts_(setup.layouts.begin(), setup.layouts.end()),
        allowed_error_(setup.allowed_error),
        emulation_(form_.emulate(setup.call, setup.device.info().optics,
                                 dynamic_cast<OpticalDevice&>(setup.device).cpu(), false)) {}

  void run(void* const* data, BlockRange fields, Stream) const override {
    const auto read = [&](int port, std::int64_t first, std::int64_t end) {
      const Real* const values = static_cast<Real*>(data[port]);
      return Field(values + first * layouts_[port].rows, values + end * layouts_[port].rows);
    };
    std::vector<Field> inputs;
    for (std::int64_t field = fields.first; field < fields.end; ++field)
      inputs.push_back(read(form_.input_port, field, field + 1));
    const std::optional<int> filter = form_.filter_port;
    std::int64_t field = fields.first;
    for (const Result& result :
         emulation_->run(inputs, filter ? read(*filter, 0, layouts_[*filter].points) : Field())) {
      const double error = result.deviation.relative();
      if (!(error <= allowed_error_))
        throw RunError(
            "{}: field {} has a relative error of {:.2g} on the {} processor, but may have {:.2g}; "
            "the result is too small beside the field's peak, for the panels and the camera. Raise "
            "the "
            "tolerance, or leave the device out",
            device_, field + 1, error, form_.processor, allowed_error_);
      largest_error_ = std::max(largest_error_, error);
      std::copy(result.field.begin(), result.field.end(),
                static_cast<Real*>(data[form_.output_port]) + field++ * result.field.size());
    }
  }

  [[nodiscard]] std::optional<double> measured_error() const override { return largest_error_; }

 private:
  Form form_;
  std::string device_;
  std::vector<BlockLayout> layouts_;
  double allowed_error_;
  std::unique_ptr<Emulation> emulation_;
  mutable double largest_error_ = 0;
};

}  // namespace

Anomaly::Anomaly(Field field, double mean) : values(std::move(field)) {
  for (double& value : values) scale = std::max(scale, std::abs(value -= mean));
  if (scale <= 1e-12 * std::abs(mean)) scale = 0;
  for (double& value : values) value = scale > 0 ? value / scale : 0;
}

Implementation implementation_of(const Form& form) {
  return {.kind = DeviceKind::optical,
          .prepare =
              [form](const KernelSetup& setup) {
                return with_real(setup.call.precision, [&](auto real) -> std::unique_ptr<Kernel> {
                  return std::make_unique<OpticalKernel<decltype(real)>>(form, setup);
                });
              },
          .variant = form.processor,
          .assess = std::bind_front(assess, form)};
}

// Its error only keeps it from runs that allow none.
Implementation on_the_controller(std::unique_ptr<Kernel> (*prepare)(const KernelSetup&)) {
  return {.kind = DeviceKind::optical,
          .prepare =
              [prepare](const KernelSetup& setup) {
                return prepare(
                    {setup.call, setup.layouts, dynamic_cast<OpticalDevice&>(setup.device).cpu()});
              },
          .variant = "controller",
          .error = 1e-16};
}

std::string require_panel(const Optics& optics, std::int64_t columns, std::int64_t rows,
                          std::string_view why) {
  if (columns <= optics.panel_width && rows <= optics.panel_height) return {};
  return fmt::format("the data{} take {} x {} pixels, but the panel has {} x {}", why, columns,
                     rows, optics.panel_width, optics.panel_height);
}

}  // namespace taskrun::optical
