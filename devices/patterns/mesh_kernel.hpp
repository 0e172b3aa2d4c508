// A body of the mesh pattern, ready to run: the mesh in a device's memory, and the ports' strides.
#pragma once

#include "devices/device.hpp"
#include "devices/patterns/median_dual.hpp"
#include "devices/patterns/mesh_runners.hpp"

namespace taskrun::mesh {

// The first parameters of every codelet on a mesh.
enum Argument { grid_argument, levels_argument, radius_argument, height_argument, own_arguments };

inline Grid grid_of(const Call& call) { return Grid(call.arguments[grid_argument]); }
inline int levels_of(const Call& call) { return static_cast<int>(call.arguments[levels_argument]); }
inline double dz_of(const Call& call) {
  return call.arguments[height_argument] / std::max(levels_of(call) - 1, 1);
}

// A copy of a call's numbers.
class KeptCall {
 public:
  explicit KeptCall(const Call& call)
      : arguments_(call.arguments.begin(), call.arguments.end()),
        extents_(call.extents.begin(), call.extents.end()),
        precision_(call.precision) {}

  [[nodiscard]] Call call() const { return {arguments_, extents_, precision_}; }

 private:
  std::vector<double> arguments_;
  std::vector<Extent> extents_;
  Precision precision_;
};

// All kernels of one grid on a device share it.
template <class Real>
class ResidentMesh {
 public:
  static std::shared_ptr<const ResidentMesh> on(Device& device, Grid grid);
  ResidentMesh(Device& device, Grid grid);

  [[nodiscard]] const MedianDual& dual() const { return *dual_; }
  void show_to(Sweep<Real>& sweep) const;
  [[nodiscard]] Piece piece_of(BlockRange nodes) const;

 private:
  std::shared_ptr<const MedianDual> dual_;
  Tables tables_;
  const Links* links_;
  const Shape<Real>* shapes_;
  const Links* patches_ = nullptr;
};

// That a GPU holds of it.
double resident_bytes(const Call& call);

// Of a port that has a dimension of this name first, each entry is a copy.
struct Layout {
  std::vector<Port> ports;
  std::string copies{};
  std::string (*check)(const Call&) = nullptr;  // of what only the codelet knows

  // Without its addresses.
  template <class Real>
  [[nodiscard]] Sweep<Real> sweep_for(const Call& call) const;
  [[nodiscard]] int copies_in(const Call& call) const;
  // What is wrong with the grid or the sizes, or nothing.
  [[nodiscard]] std::string fault_of(const Call& call) const;
};

using MakeTable = std::vector<double> (*)(const MedianDual&, const Call&);

template <class Real>
std::vector<Real> table_for(MakeTable make, const MedianDual& dual, const Call& call) {
  std::vector<double> exact = make != nullptr ? make(dual, call) : std::vector<double>();
  exact.resize(exact.size() + most_lanes);
  return {exact.begin(), exact.end()};
}

template <class Real>
class MeshKernel : public Kernel {
 public:
  MeshKernel(const KernelSetup& setup, const Layout& layout, MakeTable make_table, Runner<Real> run,
             bool takes_totals);

  void run(void* const* data, BlockRange nodes, Stream stream) const override;

 private:
  std::shared_ptr<const ResidentMesh<Real>> mesh_;
  Tables tables_;
  Sweep<Real> sweep_;
  size_t ports_;
  double* chunks_ = nullptr;
  Runner<Real> run_;
};

std::vector<FixedSize> fixed_sizes();

}  // namespace taskrun::mesh
