#include "runtime/files/array_file.hpp"

#include <filesystem>
#include <fstream>

#include "graphs/error.hpp"
#include "runtime/files/grib_file.hpp"

namespace taskrun {

std::unique_ptr<ArrayFile> ArrayFile::open(const std::string& name) {
  std::error_code ignored;
  const size_t colon = std::filesystem::exists(name, ignored) ? name.npos : name.rfind(":/");
  const std::string path = name.substr(0, colon);
  const std::string group = colon == name.npos ? "/" : name.substr(colon + 1);

  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw InputError("{}: {}", path, std::generic_category().message(errno));
  if (std::filesystem::is_directory(path, ignored)) throw InputError("{}: is a folder", path);
  std::string signature(3, '\0');
  if (stream.read(signature.data(), 3).gcount() == 0)
    throw InputError("{}: the file is empty", path);
  const bool is_grib = signature == "GRI" ||
                       (GribFile::is_named_so(path) && signature != "CDF" && signature != "\x89HD");
  if ((signature == "CDF" || is_grib) && group != "/")
    throw InputError("{}: {} has no groups such as '{}'", path, is_grib ? "GRIB" : "classic NetCDF",
                     group);

  std::unique_ptr<ArrayFile> file = is_grib              ? std::make_unique<GribFile>(path)
                                    : signature == "CDF" ? open_classic_netcdf(path)
                                                         : open_hdf5(path, group);
  file->name = name;
  file->path = path;
  return file;
}

}  // namespace taskrun
