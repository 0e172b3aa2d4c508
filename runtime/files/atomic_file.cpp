#include "runtime/files/atomic_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <random>

#include "graphs/error.hpp"
#include "graphs/quantities.hpp"

namespace taskrun {
namespace {

namespace fs = std::filesystem;

std::atomic<const char*> being_written = nullptr;

std::string system_reason() { return std::generic_category().message(errno); }

// Also through a last link whose target does not exist yet.
fs::path behind_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code ignored;
  for (int link = 0; link < most_links && fs::is_symlink(path, ignored); ++link)
    path = path.parent_path() / fs::read_symlink(path, ignored);
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path), ignored);
  return resolved.empty() ? path : resolved;
}

// Removes the file unless it has been renamed.
class Temporary {
 public:
  explicit Temporary(fs::path name) : path(std::move(name)) {
    descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor >= 0) being_written = path.c_str();
  }
  ~Temporary() {
    if (descriptor < 0) return;
    close(descriptor);
    unlink(path.c_str());
    being_written = nullptr;
  }
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;

  fs::path path;
  int descriptor;
};

}  // namespace

AtomicFile::AtomicFile(std::string name, double bytes) : name_(std::move(name)) {
  std::error_code error;
  const fs::file_status status = fs::status(name_, error);
  if (is_directory(status) || !fs::path(name_).has_filename())
    throw InputError("'{}' is a folder, not a file to write", name_);
  if (exists(status) && access(name_.c_str(), W_OK) != 0)
    throw InputError("{}: cannot be written: {}", name_, system_reason());
  is_stream_ = (exists(status) && !is_regular_file(status)) || name_ == "/dev/stdout" ||
               name_ == "/dev/stderr";
  if (is_stream_) return;

  target_ = behind_links(name_);
  temporary_ = target_.parent_path() / fmt::format(".taskrun-{:08x}.tmp", std::random_device()());
  const Temporary trial(temporary());
  if (trial.descriptor < 0) throw InputError("{}: cannot be written: {}", name_, system_reason());
  const auto room = static_cast<double>(fs::space(trial.path, error).available);
  if (bytes > room)
    throw InputError("{}: needs {}, but its disk has {} free", name_, bytes_text(bytes),
                     bytes_text(room));
}

void AtomicFile::replace(const std::function<void(const fs::path&)>& write) const {
  const auto fail = [this] { throw RunError("{}: cannot be written: {}", name_, system_reason()); };
  const Temporary file(temporary());
  if (file.descriptor < 0) fail();
  write(file.path);
  std::error_code absent;
  if (const fs::file_status old = fs::status(target_, absent); !absent)
    fs::permissions(file.path, old.permissions(), absent);
  if (fsync(file.descriptor) != 0 || rename(file.path.c_str(), target_.c_str()) != 0) fail();
}

void AtomicFile::replace_with(std::string_view content) const {
  const auto write = [&](const fs::path& path) {
    std::ofstream file(path, std::ios::binary | std::ios::app);
    file << content;
    file.close();
    if (!file) throw RunError("{}: cannot be written: {}", name_, system_reason());
  };
  if (is_stream_)
    write(name_);
  else
    replace(write);
}

void refuse_overwriting(const std::string& written, const std::vector<std::string>& others) {
  for (const std::string& other : others)
    if (!written.empty() && !other.empty() && behind_links(written) == behind_links(other))
      throw InputError("{}: this command also uses that file, so it cannot write it", written);
}

void AtomicFile::watch_over(std::string temporary) {
  static std::string watched;
  watched = std::move(temporary);
  if (!watched.empty()) being_written = watched.c_str();
}

void AtomicFile::abandon() {
  if (const char* path = being_written) unlink(path);
}

}  // namespace taskrun
