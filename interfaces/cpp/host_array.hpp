// A host's array, checked against the buffer that it stands for.
#pragma once

#include "devices/cpu/cpu_device.hpp"
#include "graphs/problem.hpp"
#include "runtime/host_view.hpp"
#include "taskrun/taskrun.hpp"

namespace taskrun {

// Values in host memory, or in a GPU's.
struct Located {
  HostView view;
  std::optional<int> gpu{};
};

// Between any two widths and memories. On a GPU it follows the stream's earlier work.
void copy_points(const Located& from, const Located& to, CpuDevice& cpu, Stream stream);

class HostArray {
 public:
  // Throws InputError for all that shows without the dimensions' sizes.
  HostArray(const Graph& graph, int buffer, Array array);

  [[nodiscard]] const std::string& name() const { return buffer_->name; }
  [[nodiscard]] std::byte* data() const { return static_cast<std::byte*>(array_.data); }
  [[nodiscard]] std::int64_t bytes() const;
  [[nodiscard]] std::optional<int> gpu() const { return gpu_; }
  [[nodiscard]] bool is_read_only() const { return array_.is_read_only; }
  [[nodiscard]] bool is_blocked() const { return is_blocked_; }
  // The length of its rows: nproma, or all the points.
  [[nodiscard]] std::int64_t width() const { return shape_.empty() ? 1 : shape_.back(); }
  // Nothing for a buffer that does not follow the run's precision.
  [[nodiscard]] std::optional<Precision> precision() const;
  // Along one of the buffer's dimensions; along the last, with the padding.
  [[nodiscard]] std::int64_t size(size_t axis) const;

  [[nodiscard]] bool overlaps(const HostArray& other) const;
  // Only its address tells it from the other.
  [[nodiscard]] bool is_like(const HostArray& other) const;
  // `origins` says, by dimension, where a size came from.
  void require_fit(const Problem& problem, const std::vector<std::string>& origins = {}) const;
  [[nodiscard]] bool fits(const Problem& problem) const { return misfit(problem, {}).empty(); }
  [[nodiscard]] Located located(const Problem& problem) const;

 private:
  void take_as_fields(const Graph& graph);
  void require_dense() const;
  [[nodiscard]] std::string misfit(const Problem& problem,
                                   const std::vector<std::string>& origins) const;
  [[nodiscard]] std::string in_order(std::vector<std::string> parts) const;
  [[nodiscard]] std::string text_of(const std::vector<std::int64_t>& numbers) const;

  const Buffer* buffer_;
  int index_;
  Array array_;
  std::vector<std::int64_t> shape_;  // a scalar's is empty
  bool is_blocked_ = false;
  std::optional<int> gpu_;
};

}  // namespace taskrun
