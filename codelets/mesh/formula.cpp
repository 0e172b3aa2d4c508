#include <cmath>

#include "codelets/mesh/declarations.hpp"

namespace taskrun::mesh {
namespace {

using Formula = double (*)(const CaseCell&, int port);

template <class Real>
class FormulaKernel : public Kernel {
 public:
  FormulaKernel(const KernelSetup& setup, Formula value)
      : kept_(setup.call), dual_(MedianDual::of(grid_of(setup.call))), value_(value) {}

  void run(void* const* data, BlockRange nodes, Stream) const override {
    const Call call = kept_.call();
    const int levels = levels_of(call);
    const double dz = dz_of(call);
    for (std::int64_t node = nodes.first; node < nodes.end; ++node) {
      const Point point = dual_->point(static_cast<int>(node));
      for (int port = 0; port < std::ssize(call.extents); ++port) {
        Real* const values = static_cast<Real*>(data[port]) + node * call.extents[port].rows;
        for (int row = 0; row < call.extents[port].rows; ++row)
          values[row] =
              static_cast<Real>(value_({call, point, row / levels, row % levels * dz}, port));
      }
    }
  }

 private:
  KeptCall kept_;
  std::shared_ptr<const MedianDual> dual_;
  Formula value_;
};

}  // namespace

double angle_between(Point a, Point b) {
  return std::acos(std::clamp(
      std::sin(a.latitude) * std::sin(b.latitude) +
          std::cos(a.latitude) * std::cos(b.latitude) * std::cos(a.longitude - b.longitude),
      -1.0, 1.0));
}

void add_formula(Catalog& catalog, const Declaration& declaration, Formula value) {
  Codelet codelet = codelet_of(declaration);
  codelet.implementations = {
      {DeviceKind::cpu, [value](const KernelSetup& setup) {
         return with_real(setup.call.precision, [&]<class Real>(Real) -> std::unique_ptr<Kernel> {
           return std::make_unique<FormulaKernel<Real>>(setup, value);
         });
       }}};
  add(catalog, std::move(codelet));
}

}  // namespace taskrun::mesh
