// The arrays that a model would have for a job: one for each input and output.
#pragma once

#include <map>
#include <numeric>

#include "taskrun/taskrun.hpp"

namespace taskrun {

class ModelArrays {
 public:
  struct Shape {
    std::int64_t nproma = 32;
    std::int64_t misalignment = 0;  // bytes past a cache line
    Residence residence = Residence::shared;
  };

  // Binds them. They are zero until the job fills them.
  ModelArrays(Job& job, const Shape& shape) {
    constexpr std::int64_t line = 64;
    for (const BufferInfo& buffer : job.buffers()) {
      std::vector<std::int64_t> extents = buffer.shape;
      if (extents.size() > 1) {
        extents.insert(extents.begin(), (extents.back() + shape.nproma - 1) / shape.nproma);
        extents.back() = shape.nproma;
      }
      const std::int64_t bytes = std::accumulate(
          extents.begin(), extents.end(), std::int64_t{buffer.type == Array::Type::float64 ? 8 : 4},
          std::multiplies());
      std::vector<std::byte>& memory = memory_[buffer.name] =
          std::vector<std::byte>(bytes + 2 * line);
      void* start = memory.data();
      size_t room = memory.size();
      auto* const aligned = static_cast<std::byte*>(std::align(line, bytes, start, room));
      arrays.emplace(buffer.name, Array(aligned + shape.misalignment, buffer.type, extents));
    }
    for (const auto& [name, array] : arrays) job.bind(name, array, shape.residence);
  }

  std::map<std::string, Array> arrays;

 private:
  std::map<std::string, std::vector<std::byte>> memory_;
};

}  // namespace taskrun
