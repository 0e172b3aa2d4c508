// netCDF's own library hides the enumerations in which ECMWF's files keep their booleans.
#include <hdf5.h>
#include <hdf5_hl.h>

#include <array>
#include <filesystem>

#include "graphs/error.hpp"
#include "runtime/files/array_file.hpp"

namespace taskrun {
namespace {

// Owns any HDF5 identifier.
class Id {
 public:
  Id(hid_t id) : id_(id) {}
  ~Id() {
    if (id_ >= 0) H5Idec_ref(id_);
  }
  Id(const Id&) = delete;
  Id& operator=(const Id&) = delete;
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

// The innermost entry of HDF5's error stack says most.
std::string last_error() {
  std::string text = "HDF5 gives no reason";
  H5Ewalk2(
      H5E_DEFAULT, H5E_WALK_DOWNWARD,
      [](unsigned, const H5E_error2_t* error, void* out) -> herr_t {
        *static_cast<std::string*>(out) = error->desc;
        return 0;
      },
      &text);
  return text.substr(0, text.find('\n'));
}

bool holds_numbers(hid_t type) {
  const H5T_class_t kind = H5Tget_class(type);
  return kind == H5T_FLOAT || kind == H5T_INTEGER || kind == H5T_ENUM;
}

class Hdf5Dataset : public Dataset {
 public:
  Hdf5Dataset(hid_t id, std::string where) : id_(id) {
    origin = std::move(where);
    if (id_ < 0) throw InputError("{}: is no readable dataset: {}", origin, last_error());
    const Id type = H5Dget_type(id_);
    if (!holds_numbers(type))
      throw InputError("{}: has the wrong type: it must hold numbers", origin);
    if (H5Tget_class(type) != H5T_FLOAT) {
      integer_bits = 8 * static_cast<int>(H5Tget_size(type));
      is_signed = H5Tget_sign(type) != H5T_SGN_NONE;
    }
    const Id creation = H5Dget_create_plist(id_);
    if (double fill = 0; integer_bits != 8 &&
                         H5Pget_fill_value(creation, H5T_NATIVE_DOUBLE, &fill) >= 0 && fill != 0)
      unwritten_value = fill;
    const Id space = H5Dget_space(id_);
    std::array<hsize_t, H5S_MAX_RANK> sizes{};
    const int rank = H5Sget_simple_extent_dims(space, sizes.data(), nullptr);
    if (H5Sget_simple_extent_npoints(space) <= 0) throw InputError("{}: is empty", origin);
    for (int axis = 0; axis < rank; ++axis) {
      shape.push_back(static_cast<std::int64_t>(sizes[axis]));
      dimension_names.push_back(scale_name(axis));
    }
    H5D_space_status_t status{};
    H5Dget_space_status(id_, &status);
    if (status == H5D_SPACE_STATUS_NOT_ALLOCATED && H5Dget_storage_size(id_) == 0 &&
        H5Pget_layout(creation) != H5D_VIRTUAL)
      throw InputError("{}: was declared, but no values were ever written to it", origin);
  }

  [[nodiscard]] std::optional<std::string> text_attribute(const char* name) const override {
    if (H5Aexists(id_, name) <= 0) return std::nullopt;
    const Id attribute = H5Aopen(id_, name, H5P_DEFAULT);
    const Id type = H5Aget_type(attribute);
    if (H5Tget_class(type) != H5T_STRING ||
        H5Sget_simple_extent_npoints(Id(H5Aget_space(attribute))) != 1)
      return std::nullopt;
    std::string text(H5Tget_size(type), '\0');
    if (H5Tis_variable_str(type) > 0) {
      char* value = nullptr;
      H5Aread(attribute, type, static_cast<void*>(&value));
      text = value == nullptr ? "" : value;
      H5free_memory(value);
    } else {
      H5Aread(attribute, type, text.data());
    }
    return text.substr(0, text.find('\0'));
  }

  [[nodiscard]] std::vector<double> number_attribute(const char* name) const override {
    if (H5Aexists(id_, name) <= 0) return {};
    const Id attribute = H5Aopen(id_, name, H5P_DEFAULT);
    std::vector<double> values(H5Sget_simple_extent_npoints(Id(H5Aget_space(attribute))));
    if (H5Aread(attribute, H5T_NATIVE_DOUBLE, values.data()) < 0)
      throw InputError("{}: its attribute {} is no number", origin, name);
    return values;
  }

  void read(const Hyperslab& slab, double* values) const override {
    const std::vector<hsize_t> start(slab.start.begin(), slab.start.end());
    const std::vector<hsize_t> count(slab.count.begin(), slab.count.end());
    const Id in_file = H5Dget_space(id_);
    if (!shape.empty())
      H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr);
    // With the file's rank, HDF5 copies whole runs instead of single elements.
    const Id in_memory = H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr);
    if (H5Dread(id_, H5T_NATIVE_DOUBLE, in_memory, in_file, H5P_DEFAULT, values) < 0)
      throw InputError("{}: cannot be read, so the file may be damaged: {}", origin, last_error());
  }

 private:
  // NetCDF-4 keeps a dimension as a scale of its name.
  [[nodiscard]] std::string scale_name(unsigned axis) const {
    std::string name;
    if (H5DSget_num_scales(id_, axis) <= 0) return name;
    H5DSiterate_scales(
        id_, axis, nullptr,
        [](hid_t, unsigned, hid_t scale, void* out) -> herr_t {
          std::array<char, 1024> path{};
          H5Iget_name(scale, path.data(), path.size());
          *static_cast<std::string*>(out) = std::filesystem::path(path.data()).filename();
          return 1;
        },
        &name);
    return name;
  }

  Id id_;
};

hid_t open_file(const std::string& path) {
  constexpr size_t chunk_cache_bytes = 64 << 20;  // so that slabs do not inflate a chunk again
  silence_hdf5();
  const Id access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_cache(access, 0, 4099, chunk_cache_bytes, 1);
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, access);
  if (file < 0) throw InputError("{}: is no whole HDF5 or NetCDF file: {}", path, last_error());
  return file;
}

class Hdf5File : public ArrayFile {
 public:
  Hdf5File(const std::string& file, const std::string& group)
      : file_(open_file(file)), group_(H5Gopen2(file_, group.c_str(), H5P_DEFAULT)) {
    if (group_ < 0) throw InputError("{}: there is no group '{}'", file, group);
  }

  [[nodiscard]] std::vector<std::string> dataset_names() const override {
    std::vector<std::string> names;
    H5Literate(
        group_, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr,
        [](hid_t, const char* link, const H5L_info_t*, void* out) -> herr_t {
          static_cast<std::vector<std::string>*>(out)->emplace_back(link);
          return 0;
        },
        &names);
    return names;
  }

  [[nodiscard]] std::unique_ptr<Dataset> find(const std::string& dataset) const override {
    if (H5Lexists(group_, dataset.c_str(), H5P_DEFAULT) <= 0) return nullptr;
    return std::make_unique<Hdf5Dataset>(H5Dopen2(group_, dataset.c_str(), H5P_DEFAULT),
                                         name + ": " + dataset);
  }

 private:
  Id file_;
  Id group_;
};

}  // namespace

void silence_hdf5() { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }

std::unique_ptr<ArrayFile> open_hdf5(const std::string& path, const std::string& group) {
  return std::make_unique<Hdf5File>(path, group);
}

}  // namespace taskrun
