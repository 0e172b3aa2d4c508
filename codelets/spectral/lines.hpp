// Fourier transforms of real lines of any lengths, two at a time as one complex line. The sphere's
// rows and both directions of a limited area are such lines.
#pragma once

#include <memory>
#include <vector>

#include "codelets/spectral/entries.hpp"
#include "devices/device.hpp"

namespace taskrun::spectral {

struct Lines {
  std::vector<LinePair> pairs;
  std::int64_t field_points, field_waves;  // reals from one field to the next
  bool are_interleaved = false;            // the points of a pair's lines take turns

  // The usual count: 2.5 n log2 n for each line of one field.
  [[nodiscard]] double flops() const;
};

// The addresses of the first field, and the number of fields.
template <class Real>
struct LineData {
  Real* points;
  Real* waves;
  std::int64_t fields;
  bool bypass_cache = false;  // on a CPU, with the points of an inverse transform
};

template <class Real>
class LineTransform {
 public:
  virtual ~LineTransform() = default;

  virtual void run(Direction direction, const LineData<Real>& data, Stream stream) const = 0;
  // Only on a CPU: all the work on one of its threads.
  virtual void run_on_thread(int /*thread*/, Direction, const LineData<Real>&) const {}
};

// `fields` is the most that a run will have.
template <class Real>
std::shared_ptr<LineTransform<Real>> line_transform(Device& device, Lines lines,
                                                    std::int64_t fields);

template <class Real>
std::shared_ptr<LineTransform<Real>> line_transform_on_cuda(Device& device, const Lines& lines,
                                                            std::int64_t fields);

}  // namespace taskrun::spectral
