#include "runtime/files/output.hpp"

#include <netcdf.h>

#include <algorithm>
#include <map>
#include <set>

#include "graphs/extension.hpp"
#include "runtime/convergence.hpp"
#include "runtime/files/array_file.hpp"
#include "runtime/files/slabs.hpp"
#include "runtime/files/write_queue.hpp"

namespace taskrun {
namespace {

constexpr const char* step_name = "output_step";
constexpr const char* record_suffix = "_at_step";

double record_bytes(const Problem& problem) {
  double bytes = 0;
  for (const int buffer : problem.recorded) bytes += problem.bytes(buffer);
  return bytes;
}

double output_bytes(const Problem& problem) {
  double bytes = record_bytes(problem) * static_cast<double>(problem.output_steps.size());
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer)
    if (problem.buffers[buffer].is_output) bytes += problem.bytes(buffer);
  return bytes;
}

class Writer {
 public:
  Writer(const std::filesystem::path& path, const std::string& name, const Collector& outputs,
         const InputFiles* inputs)
      : name_(name), inputs_(inputs), outputs_(outputs), problem_(outputs.execution().problem()) {
    check(nc_create(path.c_str(), NC_NETCDF4 | NC_CLOBBER, &file_));
  }
  ~Writer() {
    if (file_ >= 0) nc_close(file_);
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  void write(const std::function<void(const Execution::Scribe&)>& run) {
    check(nc_set_fill(file_, NC_NOFILL, nullptr));
    put_text(NC_GLOBAL, "Conventions", "CF-1.8");
    put_text(NC_GLOBAL, "title", problem_.name);
    put_text(NC_GLOBAL, "source", "taskrun " TASKRUN_VERSION);
    for (const auto& [name, value] : problem_.parameters) {
      const std::string attribute = "parameter_" + name;
      if (const auto named = problem_.value_names.find(name); named != problem_.value_names.end())
        put_text(NC_GLOBAL, attribute.c_str(), named->second);
      else
        check(nc_put_att_double(file_, NC_GLOBAL, attribute.c_str(), NC_DOUBLE, 1, &value));
    }

    for (const Dimension& dimension : problem_.dimensions) sizes_.push_back(dimension.size);
    if (!run) cut_to_what_is_used();
    std::map<int, int> variables;
    for (int buffer = 0; buffer < std::ssize(problem_.buffers); ++buffer)
      if (problem_.buffers[buffer].is_output) variables[buffer] = define(buffer);
    for (const auto& defined : dimensions_) put_size(problem_.dimensions[defined.first]);
    for (const auto& [buffer, variable] : variables) put_fields(buffer, variable);
    if (run) record_during(run);
    for (const auto& entry : variables)
      outputs_.for_each_piece(entry.first, [&](const HostView& view) {
        unblock(entry.first, view, [&](const Hyperslab& place, const auto& values) {
          put(entry.second, place, values.data());
        });
      });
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

  // Only a last dimension can be cut.
  void cut_to_what_is_used() {
    for (const bool cuts : {true, false})
      for (const Buffer& buffer : problem_.buffers)
        for (const int dimension : buffer.dimensions)
          if (buffer.is_output && cuts == (dimension == buffer.split_dimension()))
            sizes_[dimension] =
                cuts ? points_in_use(problem_, dimension,
                                     std::bind_front(&Execution::read, &outputs_.execution()))
                     : problem_.dimensions[dimension].size;
  }

  void record_during(const std::function<void(const Execution::Scribe&)>& run) {
    const std::vector<std::int64_t>& steps = problem_.output_steps;
    int dimension = 0;
    int coordinate = 0;
    check(nc_def_dim(file_, step_name, steps.size(), &dimension));
    check(nc_def_var(file_, step_name, NC_INT64, 1, &dimension, &coordinate));
    put_text(coordinate, "long_name", "steps that are done");
    put_text(coordinate, "units", "1");
    std::map<int, int> variables;
    for (const int buffer : problem_.recorded)
      variables[buffer] = define(buffer, record_suffix, {dimension});
    check(nc_put_var(file_, coordinate, steps.data()));

    constexpr double least_queue = 64e6;
    WriteQueue queue(std::max(record_bytes(problem_), least_queue));
    queue.add(0, silence_hdf5);
    run([&](std::int64_t record, int buffer, const HostView& view) {
      unblock(buffer, view, [&](Hyperslab place, auto& values) {
        place.start.insert(place.start.begin(), record);
        place.count.insert(place.count.begin(), 1);
        const auto bytes = static_cast<double>(values.size() * sizeof values[0]);
        queue.add(bytes, [this, variable = variables.at(buffer), place, own = std::move(values)] {
          put(variable, place, own.data());
        });
      });
    });
    queue.finish();
  }

  int define(int index, const std::string& suffix = "", std::vector<int> ids = {}) {
    const Buffer& buffer = problem_.buffers[index];
    for (const int dimension : problem_.file_dimensions(index)) {
      const auto [entry, is_new] = dimensions_.emplace(dimension, 0);
      const Dimension& described = problem_.dimensions[dimension];
      if (is_new)
        check(nc_def_dim(file_, described.name.c_str(), sizes_[dimension], &entry->second));
      ids.push_back(entry->second);
    }
    const nc_type real = problem_.element_bytes(index) == sizeof(double) ? NC_DOUBLE : NC_FLOAT;
    int variable = 0;
    check(nc_def_var(file_, (buffer.dataset + suffix).c_str(),
                     buffer.type == ElementType::integer ? NC_INT : real,
                     static_cast<int>(ids.size()), ids.data(), &variable));
    put_text(variable, "long_name", buffer.description);
    put_text(variable, "units", buffer.unit);
    return variable;
  }

  // Empty if an output has the name.
  std::string put_variable(
      const std::string& name, nc_type type, int dimension, const void* values,
      std::initializer_list<std::pair<const char*, std::string>> attributes) const {
    int variable = 0;
    if (nc_inq_varid(file_, name.c_str(), &variable) == NC_NOERR) return {};
    check(nc_def_var(file_, name.c_str(), type, 1, &dimension, &variable));
    for (const auto& [attribute, text] : attributes) put_text(variable, attribute, text);
    check(nc_put_var(file_, variable, values));
    return name;
  }

  // Gives the names of its coordinates. Those of a second grid start with its dimension's name.
  std::string put_grid(int index, Grid grid) {
    const auto [known, is_new] = coordinates_.try_emplace(index);
    if (!is_new) return known->second;
    const std::string prefix =
        coordinates_.size() == 1 ? "" : problem_.dimensions[index].name + "_";
    std::vector<int> lengths = grid.lengths();
    for (int row = grid.rows() - 1; row >= 0; --row) lengths.push_back(lengths[row]);
    int rows = 0;
    check(nc_def_dim(file_, (problem_.dimensions[index].name + "_row").c_str(), lengths.size(),
                     &rows));
    put_variable(prefix + row_lengths_dataset, NC_INT, rows, lengths.data(),
                 {{"long_name", "points in each row, from north to south"}, {"units", "1"}});
    std::vector<double> degrees;
    for (int row = 0; row < std::ssize(lengths); ++row) {
      const int north = std::min(row, 2 * grid.rows() - 1 - row);
      degrees.insert(degrees.end(), lengths[row],
                     grid.latitudes()[north].degrees() * (row == north ? 1 : -1));
    }
    known->second =
        put_variable(prefix + "latitude", NC_DOUBLE, dimensions_.at(index), degrees.data(),
                     {{"standard_name", "latitude"}, {"units", "degrees_north"}});
    degrees.clear();
    for (const int length : lengths)
      for (int point = 0; point < length; ++point) degrees.push_back(360.0 * point / length);
    return known->second +=
           " " + put_variable(prefix + "longitude", NC_DOUBLE, dimensions_.at(index),
                              degrees.data(),
                              {{"standard_name", "longitude"}, {"units", "degrees_east"}});
  }

  // Where the fields lie, and what GRIB input has said of them.
  void put_fields(int index, int variable) {
    const Buffer& buffer = problem_.buffers[index];
    if (const Dimension* const nodes = problem_.nodes(index))
      put_text(variable, "coordinates", put_grid(buffer.split_dimension(), *nodes->grid));
    const Dimension* const horizontal = problem_.horizontal(index);
    if (horizontal == nullptr) return;
    if (horizontal->grid)
      put_text(variable, "coordinates", put_grid(buffer.dimensions.front(), *horizontal->grid));
    const GribLineage lineage = lineage_of(problem_, index, inputs_);
    if (lineage.sources.empty()) return;
    std::vector<const char*> names, levels;
    std::set<std::string> units;
    for (std::int64_t field = 0; field < problem_.extent(index).points; ++field) {
      const GribFile::Field& source = *lineage.sources[field % lineage.sources.size()];
      names.push_back(source.name.c_str());
      levels.push_back(source.level_and_time.c_str());
      units.insert(source.unit);
    }
    const int fields = dimensions_.at(buffer.split_dimension());
    put_variable("level_and_time", NC_STRING, fields, levels.data(),
                 {{"long_name", "of the GRIB message"}});
    if (!lineage.is_same_quantity) return;
    put_variable("short_name", NC_STRING, fields, names.data(),
                 {{"long_name", "of the GRIB parameter"}});
    if (units.size() == 1 && buffer.unit.empty()) put_text(variable, "units", *units.begin());
  }

  void put_size(const Dimension& dimension) const {
    if (dimension.dataset.empty()) return;
    int variable = 0;
    check(nc_def_var(file_, dimension.dataset.c_str(), NC_INT64, 0, nullptr, &variable));
    put_text(variable, "long_name", "size of the dimension " + dimension.name);
    put_text(variable, "units", "1");
    check(nc_put_var(file_, variable, &dimension.size));
  }

  void put(int variable, const Hyperslab& place, const void* values) const {
    errno = 0;
    check(nc_put_vara(file_, variable, place.start.data(), place.count.data(), values));
  }

  // Calls use(place in the file, its values), slab by slab. It may take the values.
  template <class Use>
  void unblock(int index, const HostView& view, const Use& use) const {
    const BlockRange blocks = view.blocks;
    const Buffer& buffer = problem_.buffers[index];
    const BlockLayout& layout = view.layout;
    const std::int64_t all = buffer.dimensions.empty() ? 1 : sizes_[buffer.split_dimension()];
    const BlockRange points = view.points().within({0, all});
    const bool omits_axis = problem_.file_dimensions(index).size() < buffer.dimensions.size();
    std::vector<std::int64_t> shape;
    shape.reserve(buffer.dimensions.size());
    for (const int dimension : buffer.dimensions)
      shape.push_back(problem_.dimensions[dimension].size);
    view.visit([&](auto* from) {
      std::vector<std::remove_pointer_t<decltype(from)>> plain;
      for (const FileSlab& slab : slabs_of(shape, points, file_order_of(buffer))) {
        plain.resize(slab.size());
        outputs_.execution().engine().host_cpu().parallel_for(
            blocks.size(), [&](auto first, auto end) {
              for_each_run(slab, layout.points, layout, {blocks.first + first, blocks.first + end},
                           layout.points, [&](auto in_buffer, auto in_slab, auto length) {
                             std::copy_n(from + in_buffer, length, plain.data() + in_slab);
                           });
            });
        if (file_order_of(buffer) == FileOrder::points_first) transpose(plain, slab.rows);
        use(omits_axis ? slab.place.without(buffer.omitted_axis) : slab.place, plain);
      }
    });
  }

  const std::string& name_;
  const InputFiles* inputs_;
  const Collector& outputs_;
  const Problem& problem_;
  int file_ = -1;
  std::vector<std::int64_t> sizes_;         // in the file, by dimension
  std::map<int, int> dimensions_;           // netCDF's id for each of the problem's
  std::map<int, std::string> coordinates_;  // by dimension
};

}  // namespace

OutputFile::OutputFile(const std::string& name, const Problem& problem, const InputFiles* inputs)
    : file_(name, output_bytes(problem)), inputs_(inputs) {
  if (file_.is_stream() || !has_extension(name, {"", ".nc", ".nc4", ".netcdf", ".h5", ".hdf5"}))
    throw InputError("{}: name a file that ends in .nc or .h5 for NetCDF-4, in .grib, or in .png",
                     name);
  if (output_bytes(problem) == 0) throw InputError("{}: the graph has no outputs to write", name);
  for (const int recorded : problem.recorded)
    for (const Buffer& other : problem.buffers)
      if (other.is_output && (other.dataset == step_name ||
                              other.dataset == problem.buffers[recorded].dataset + record_suffix))
        throw InputError("{}: the output steps need the name '{}', which an output has", name,
                         other.dataset);
}

void OutputFile::write(const Collector& outputs,
                       const std::function<void(const Execution::Scribe&)>& run) const {
  const bool records = !outputs.execution().problem().recorded.empty();
  if (!records) run({});
  file_.replace([&](const std::filesystem::path& path) {
    Writer(path, file_.name(), outputs, inputs_).write(records ? run : nullptr);
  });
}

}  // namespace taskrun
