// A GRIB file of --output: a message for each field, with the keys of the one that it came from.
#pragma once

#include "runtime/files/atomic_file.hpp"
#include "runtime/files/grib_lineage.hpp"
#include "runtime/ranks/pieces.hpp"

namespace taskrun {

class GribOutput {
 public:
  // Throws InputError if the outputs could not be written there. `inputs` may be null.
  GribOutput(const std::string& name, const Problem& problem, const InputFiles* inputs);

  void write(const Collector& collector) const;

 private:
  struct Output {
    int buffer;
    GribGeometry geometry;
    GribLineage lineage;
    std::optional<long> parameter;  // by its name
  };

  [[nodiscard]] std::unique_ptr<GribMessage> message_for(const Output& output, std::int64_t field,
                                                         std::vector<double> values) const;

  AtomicFile file_;
  long edition_;  // 0: that of the source
  std::vector<Output> outputs_;
};

}  // namespace taskrun
