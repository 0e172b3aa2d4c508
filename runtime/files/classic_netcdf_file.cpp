#include <fcntl.h>
#include <netcdf.h>
#include <netcdf_mem.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>

#include "graphs/error.hpp"
#include "runtime/files/array_file.hpp"

namespace taskrun {
namespace {

using Name = std::array<char, NC_MAX_NAME + 1>;

struct Axis {
  Name name;
  size_t size;
};

std::vector<Axis> axes_of(int file, int variable) {
  int rank = 0;
  nc_inq_varndims(file, variable, &rank);
  std::vector<int> dimensions(rank);
  nc_inq_vardimid(file, variable, dimensions.data());
  std::vector<Axis> axes(rank);
  for (int axis = 0; axis < rank; ++axis)
    nc_inq_dim(file, dimensions[axis], axes[axis].name.data(), &axes[axis].size);
  return axes;
}

class Variable : public Dataset {
 public:
  Variable(int file, int id, std::string where) : file_(file), id_(id) {
    origin = std::move(where);
    nc_type type = NC_NAT;
    nc_inq_vartype(file, id, &type);
    if (type == NC_CHAR) throw InputError("{}: has the wrong type: it must hold numbers", origin);
    size_t bytes = 0;
    nc_inq_type(file, type, nullptr, &bytes);
    if (type != NC_FLOAT && type != NC_DOUBLE) integer_bits = 8 * static_cast<int>(bytes);
    is_signed = type != NC_UBYTE && type != NC_USHORT && type != NC_UINT && type != NC_UINT64;
    for (const Axis& axis : axes_of(file, id)) {
      if (axis.size == 0) throw InputError("{}: is empty", origin);
      shape.push_back(static_cast<std::int64_t>(axis.size));
      dimension_names.emplace_back(axis.name.data());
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

// netCDF reads the lost end of a cut file as zeros, and says nothing. So it gets the file in
// memory, followed by a margin: if changing the margin changes a variable's last value, the file is
// cut.
class ClassicFile : public ArrayFile {
 public:
  explicit ClassicFile(const std::string& file) {
    const size_t bytes = std::filesystem::file_size(file);
    std::byte* const start = map(file, bytes);
    if (nc_open_mem("classic", NC_NOWRITE, bytes + margin, start, &id_) != NC_NOERR)
      throw InputError("{}: is no whole NetCDF file", file);
    const std::optional<std::vector<std::uint64_t>> before = last_values();
    std::memset(start + bytes, 0xFF, margin);
    if (before && !before->empty() && before == last_values()) return;
    nc_close(id_);
    throw InputError("{}: the file is cut short, or has no variables", file);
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
  static constexpr size_t margin = 1 << 16;

  std::byte* map(const std::string& file, size_t bytes) {
    constexpr int rights = PROT_READ | PROT_WRITE;
    void* const start =
        mmap(nullptr, bytes + margin, rights, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) throw InputError("{}: cannot be mapped into memory", file);
    mapping_.reset(start, [bytes](void* mapped) { munmap(mapped, bytes + margin); });
    const int descriptor = ::open(file.c_str(), O_RDONLY | O_CLOEXEC);
    const void* const mapped =
        mmap(start, bytes, rights, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, descriptor, 0);
    close(descriptor);
    if (mapped == MAP_FAILED) throw InputError("{}: cannot be mapped into memory", file);
    return static_cast<std::byte*>(start);
  }

  // The stored bits of each variable's last element, or nothing if one lies past the margin.
  [[nodiscard]] std::optional<std::vector<std::uint64_t>> last_values() const {
    int count = 0;
    nc_inq_nvars(id_, &count);
    std::vector<std::uint64_t> values(count);
    for (int variable = 0; variable < count; ++variable) {
      std::vector<size_t> last;
      for (const Axis& axis : axes_of(id_, variable)) last.push_back(axis.size - 1);
      const bool is_empty = std::count(last.begin(), last.end(), SIZE_MAX) > 0;
      if (!is_empty && nc_get_var1(id_, variable, last.data(), &values[variable]) != NC_NOERR)
        return std::nullopt;
    }
    return values;
  }

  std::shared_ptr<void> mapping_;
  int id_ = -1;
};

}  // namespace

std::unique_ptr<ArrayFile> open_classic_netcdf(const std::string& path) {
  return std::make_unique<ClassicFile>(path);
}

}  // namespace taskrun
