#include "runtime/files/array_file.hpp"

#include <filesystem>
#include <fstream>

#include "graphs/error.hpp"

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
  if (signature == "CDF" && group != "/")
    throw InputError("{}: classic NetCDF has no groups such as '{}'", path, group);

  auto file = signature == "CDF" ? open_classic_netcdf(path) : open_hdf5(path, group);
  file->name = name;
  file->path = path;
  return file;
}

}  // namespace taskrun
