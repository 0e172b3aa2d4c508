#include "runtime/files/output.hpp"

#include <netcdf.h>

#include <algorithm>
#include <map>

#include "graphs/extension.hpp"
#include "runtime/files/slabs.hpp"

namespace taskrun {
namespace {

double output_bytes(const Problem& problem) {
  double bytes = 0;
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer)
    if (problem.buffers[buffer].is_output) bytes += problem.bytes(buffer);
  return bytes;
}

class Writer {
 public:
  Writer(const std::filesystem::path& path, const std::string& name, Execution& execution)
      : name_(name), execution_(execution), problem_(execution.problem()) {
    check(nc_create(path.c_str(), NC_NETCDF4 | NC_CLOBBER, &file_));
  }
  ~Writer() {
    if (file_ >= 0) nc_close(file_);
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  void write() {
    check(nc_set_fill(file_, NC_NOFILL, nullptr));
    put_text(NC_GLOBAL, "Conventions", "CF-1.8");
    put_text(NC_GLOBAL, "title", problem_.name);
    put_text(NC_GLOBAL, "source", "taskrun " TASKRUN_VERSION);
    for (const auto& [name, value] : problem_.parameters)
      check(
          nc_put_att_double(file_, NC_GLOBAL, ("parameter_" + name).c_str(), NC_DOUBLE, 1, &value));

    std::map<int, int> variables;
    for (int buffer = 0; buffer < std::ssize(problem_.buffers); ++buffer)
      if (problem_.buffers[buffer].is_output) variables[buffer] = define(buffer);
    for (const auto& defined : dimensions_) put_size(problem_.dimensions[defined.first]);
    for (const auto& [buffer, variable] : variables) put_values(buffer, variable);
    check(nc_close(std::exchange(file_, -1)));
  }

 private:
  void check(int status) const {
    if (status == NC_NOERR) return;
    const bool system_knows = status == NC_EHDFERR && errno != 0;
    throw RunError("{}: cannot be written: {}", name_,
                   system_knows ? std::generic_category().message(errno) : nc_strerror(status));
  }

  void put_text(int variable, const char* name, const std::string& text) const {
    if (!text.empty()) check(nc_put_att_text(file_, variable, name, text.size(), text.data()));
  }

  int define(int index) {
    const Buffer& buffer = problem_.buffers[index];
    std::vector<int> ids;
    for (const int dimension : buffer.dimensions) {
      const auto [entry, is_new] = dimensions_.emplace(dimension, 0);
      const Dimension& described = problem_.dimensions[dimension];
      if (is_new) check(nc_def_dim(file_, described.name.c_str(), described.size, &entry->second));
      ids.push_back(entry->second);
    }
    const nc_type real = problem_.element_bytes(index) == sizeof(double) ? NC_DOUBLE : NC_FLOAT;
    int variable = 0;
    check(nc_def_var(file_, buffer.dataset.c_str(),
                     buffer.type == ElementType::integer ? NC_INT : real,
                     static_cast<int>(ids.size()), ids.data(), &variable));
    put_text(variable, "long_name", buffer.description);
    put_text(variable, "units", buffer.unit);
    return variable;
  }

  void put_size(const Dimension& dimension) const {
    if (dimension.dataset.empty()) return;
    int variable = 0;
    check(nc_def_var(file_, dimension.dataset.c_str(), NC_INT64, 0, nullptr, &variable));
    put_text(variable, "long_name", "size of the dimension " + dimension.name);
    put_text(variable, "units", "1");
    check(nc_put_var(file_, variable, &dimension.size));
  }

  void put_values(int buffer, int variable) const {
    const HostView view = execution_.read(buffer);
    const BlockLayout& layout = view.layout;
    std::vector<std::int64_t> shape;
    for (const int dimension : problem_.buffers[buffer].dimensions)
      shape.push_back(problem_.dimensions[dimension].size);
    view.visit([&](auto* from) {
      std::vector<std::remove_pointer_t<decltype(from)>> plain;
      for (const FileSlab& slab : slabs_of(shape, layout.points)) {
        plain.resize(slab.size());
        execution_.engine().host_cpu().parallel_for(layout.blocks(), [&](auto first, auto end) {
          for_each_run(slab, layout.points, layout, {first, end}, layout.points,
                       [&](auto in_buffer, auto in_slab, auto length) {
                         std::copy_n(from + in_buffer, length, plain.data() + in_slab);
                       });
        });
        errno = 0;
        check(nc_put_vara(file_, variable, slab.place.start.data(), slab.place.count.data(),
                          plain.data()));
      }
    });
  }

  const std::string& name_;
  Execution& execution_;
  const Problem& problem_;
  int file_ = -1;
  std::map<int, int> dimensions_;  // netCDF's id for each of the problem's
};

}  // namespace

OutputFile::OutputFile(const std::string& name, const Problem& problem)
    : file_(name, output_bytes(problem)) {
  if (file_.is_stream() || !has_extension(name, {"", ".nc", ".nc4", ".netcdf", ".h5", ".hdf5"}))
    throw InputError("{}: the output is NetCDF-4, so name a file that ends in .nc or .h5", name);
  if (output_bytes(problem) == 0) throw InputError("{}: the graph has no outputs to write", name);
}

void OutputFile::write(Execution& execution) const {
  file_.replace(
      [&](const std::filesystem::path& path) { Writer(path, file_.name(), execution).write(); });
}

}  // namespace taskrun
