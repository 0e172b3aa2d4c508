#include "tools/command/results.hpp"

#include "graphs/extension.hpp"
#include "reports/picture.hpp"

namespace taskrun {

Results::Results(const RunOptions& options, const LoadedGraph& loaded, const Problem& problem,
                 std::vector<std::string>& in_use)
    : drawn_field_(options.drawn_field.value_or(1) - 1) {
  if (!options.reference.empty())
    in_use.push_back(reference_.emplace(options.reference, problem).path());
  if (problem.rank > 0) return;
  for (const std::string& name : options.outputs) {
    refuse_overwriting(name, in_use);
    in_use.push_back(name);
    const bool is_picture = has_extension(name, {".png"});
    if (GribFile::is_named_so(name))
      gribs_.emplace_back(name, problem, loaded.inputs.get());
    else if (is_picture ? picture_.has_value() : netcdf_.has_value())
      throw InputError("--output {}: a run writes only one {}", name,
                       is_picture ? "picture" : "NetCDF file");
    else if (is_picture)
      add_picture(name, problem);
    else
      netcdf_.emplace(name, problem, loaded.inputs.get());
  }
  if (!problem.recorded.empty() && !netcdf_)
    throw InputError("--output-steps and --output-every need --output FILE.nc");
  if (options.drawn_field && !picture_) throw InputError("--draw-field needs --output FILE.png");
}

void Results::add_picture(const std::string& name, const Problem& problem) {
  picture_.emplace(name);
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer)
    if (problem.buffers[buffer].is_output && is_drawable(problem, buffer) &&
        (drawn_buffer_ < 0 ||
         problem.buffers[buffer].output_rank < problem.buffers[drawn_buffer_].output_rank))
      drawn_buffer_ = buffer;
  if (drawn_buffer_ < 0) throw InputError("{}: no output has two dimensions to draw", name);
  const Buffer& drawn = problem.buffers[drawn_buffer_];
  if (const std::int64_t fields = drawable_fields(problem, drawn_buffer_); drawn_field_ >= fields)
    throw InputError("--draw-field {}: '{}' has only {}", drawn_field_ + 1, drawn.name, fields);
}

void Results::write(const Collector& outputs,
                    const std::function<void(const Execution::Scribe&)>& run) const {
  constexpr int picture_width = 1440;
  if (netcdf_)
    netcdf_->write(outputs, run);
  else
    run({});
  for (const GribOutput& grib : gribs_) grib.write(outputs);
  if (picture_)
    picture_->replace_with(draw(outputs, drawn_buffer_, drawn_field_, picture_width).png);
}

std::vector<Comparison> Results::compare(Execution& execution) const {
  return reference_ ? reference_->compare(execution) : std::vector<Comparison>();
}

}  // namespace taskrun
