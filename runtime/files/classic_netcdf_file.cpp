#include <fcntl.h>
#include <netcdf.h>
#include <netcdf_mem.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "graphs/error.hpp"
#include "runtime/files/array_file.hpp"

namespace taskrun {
namespace {

using Name = std::array<char, NC_MAX_NAME + 1>;

class Variable : public Dataset {
 public:
  Variable(int file, int id, std::string where) : file_(file), id_(id) {
    origin = std::move(where);
    nc_type type = NC_NAT;
    int rank = 0;
    std::array<int, NC_MAX_VAR_DIMS> dimensions{};
    nc_inq_var(file, id, nullptr, &type, &rank, dimensions.data(), nullptr);
    if (type == NC_CHAR) throw InputError("{}: has the wrong type: it must hold numbers", origin);
    for (int axis = 0; axis < rank; ++axis) {
      Name name{};
      size_t size = 0;
      nc_inq_dim(file, dimensions[axis], name.data(), &size);
      if (size == 0) throw InputError("{}: is empty", origin);
      shape.push_back(static_cast<std::int64_t>(size));
      dimension_names.emplace_back(name.data());
    }
  }

  [[nodiscard]] std::optional<std::string> text_attribute(const char* name) const override {
    std::string text(attribute_length(name), '\0');
    if (nc_get_att_text(file_, id_, name, text.data()) != NC_NOERR) return std::nullopt;
    return text.substr(0, text.find('\0'));
  }

  [[nodiscard]] std::vector<double> number_attribute(const char* name) const override {
    std::vector<double> values(attribute_length(name));
    if (!values.empty() && nc_get_att_double(file_, id_, name, values.data()) != NC_NOERR)
      throw InputError("{}: its attribute {} is no number", origin, name);
    return values;
  }

  void read(const Hyperslab& slab, double* values) const override {
    if (nc_get_vara_double(file_, id_, slab.start.data(), slab.count.data(), values) != NC_NOERR)
      throw InputError("{}: cannot be read: the file is cut short or damaged", origin);
  }

 private:
  [[nodiscard]] size_t attribute_length(const char* name) const {
    size_t length = 0;
    nc_inq_attlen(file_, id_, name, &length);
    return length;
  }

  int file_;
  int id_;
};

// Opened in memory, because on disk netCDF reads the lost end of a cut file as zeros.
class ClassicFile : public ArrayFile {
 public:
  explicit ClassicFile(const std::string& file) {
    const size_t bytes = std::filesystem::file_size(file);
    const int descriptor = ::open(file.c_str(), O_RDONLY | O_CLOEXEC);
    void* const mapped = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (mapped == MAP_FAILED) throw InputError("{}: cannot be mapped into memory", file);
    mapping_.reset(mapped, [bytes](void* start) { munmap(start, bytes); });
    if (nc_open_mem("classic", NC_NOWRITE, bytes, mapped, &id_) != NC_NOERR)
      throw InputError("{}: is no whole NetCDF file", file);
  }
  ~ClassicFile() override { nc_close(id_); }

  [[nodiscard]] std::vector<std::string> dataset_names() const override {
    int count = 0;
    nc_inq_nvars(id_, &count);
    std::vector<std::string> names;
    for (int variable = 0; variable < count; ++variable) {
      Name found{};
      nc_inq_varname(id_, variable, found.data());
      names.emplace_back(found.data());
    }
    return names;
  }

  [[nodiscard]] std::unique_ptr<Dataset> find(const std::string& dataset) const override {
    int variable = 0;
    if (nc_inq_varid(id_, dataset.c_str(), &variable) != NC_NOERR) return nullptr;
    return std::make_unique<Variable>(id_, variable, name + ": " + dataset);
  }

 private:
  std::shared_ptr<void> mapping_;
  int id_ = -1;
};

}  // namespace

std::unique_ptr<ArrayFile> open_classic_netcdf(const std::string& path) {
  return std::make_unique<ClassicFile>(path);
}

}  // namespace taskrun
