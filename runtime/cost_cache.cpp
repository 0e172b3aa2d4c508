#include "runtime/cost_cache.hpp"

#include <link.h>

#include <fstream>

#include "devices/cpu/isa.hpp"
#include "runtime/cache_folder.hpp"
#include "scheduler/figures.hpp"
#include "scheduler/fingerprint.hpp"
#include "scheduler/platform_file.hpp"

namespace taskrun {
namespace {

namespace fs = std::filesystem;

// The notes of the loaded file that holds this code; the linker's build ID is among them.
std::string build_notes() {
  std::string notes;
  dl_iterate_phdr(
      [](dl_phdr_info* file, size_t, void* result) {
        const auto here = reinterpret_cast<ElfW(Addr)>(&build_notes);
        std::string found;
        bool is_ours = false;
        for (const ElfW(Phdr) & part : std::span(file->dlpi_phdr, file->dlpi_phnum)) {
          const ElfW(Addr) start = file->dlpi_addr + part.p_vaddr;
          is_ours |= part.p_type == PT_LOAD && start <= here && here < start + part.p_memsz;
          if (part.p_type != PT_NOTE) continue;
          // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
          found.append(reinterpret_cast<const char*>(start), part.p_memsz);
        }
        if (is_ours) *static_cast<std::string*>(result) = found;
        return static_cast<int>(is_ours);
      },
      &notes);
  return notes;
}

std::string with_checksum(const std::string& text) {
  return fmt::format("# crc32 {:08x}\n{}", fingerprint(text), text);
}

// The device alone, or a card behind the host's first CPU.
Platform excerpt(const Platform& platform, int device) {
  Platform part{{platform.devices[device]}, platform.host_bytes};
  if (const int link = platform.devices[device].link; link >= 0) {
    part.devices = {platform.devices.front()};
    part.attach(platform.devices[device], platform.links[link]);
  }
  for (DeviceInfo& stored : part.devices) stored.takes_tasks = true;
  return part;
}

}  // namespace

fs::path CostCache::file_of(int device) const {
  static const std::uint32_t build = fingerprint(build_notes());
  const DeviceInfo& info = detected_.devices[device];
  const std::string hardware =
      info.own_memory ? fmt::format("{} behind {}", info.model, detected_.devices.front().model)
                      : fmt::format("{} {} {}", info.model, info.threads, name_of(best_isa()));
  return cache_folder() / "costs" /
         fmt::format("{}-{:08x}-{:08x}.txtpb", name_of(info.kind), fingerprint(hardware), build);
}

std::string CostCache::read(int device, Platform& platform) const {
  const fs::path file = file_of(device);
  std::error_code ignored;
  if (!fs::exists(file, ignored)) return "";
  try {
    const std::string content = read_whole(file, "cost cache");
    if (content != with_checksum(content.substr(content.find('\n') + 1))) return "is damaged";
    const Platform stored =
        parse_platform(file.string(), content, FileFormat::text, *catalog_, Strangers::kept);
    const int last = static_cast<int>(stored.devices.size()) - 1;
    if (stored.devices[last].kind != platform.devices[device].kind) return "is damaged";
    if (const std::string doubt = implausible_figure(stored, last, detected_, device);
        !doubt.empty())
      return "has an implausible " + doubt;
    take_figures(stored, last, platform, device);
    return "";
  } catch (const InputError&) {
    return "is damaged";
  }
}

Platform CostCache::load(std::vector<std::string>& notices) const {
  Platform platform = detected_;
  for (int device = 0; device < std::ssize(platform.devices); ++device) {
    if (read(device, platform).empty()) continue;
    const fs::path file = file_of(device);
    const FolderLock lock(file.parent_path());
    const std::string fault = read(device, platform);  // another process may have rebuilt it
    if (fault.empty()) continue;
    std::error_code ignored;
    fs::remove(file, ignored);
    notices.push_back(
        fmt::format("{} {}; runs will build it again, and 'taskrun calibrate' does so at once",
                    file.string(), fault));
  }
  // The file keeps the codelets of other programs' users.
  const auto is_strange = [this](const auto& entry) { return !catalog_->contains(entry.codelet); };
  for (DeviceInfo& device : platform.devices) {
    std::erase_if(device.curves, is_strange);
    std::erase_if(device.refinements, is_strange);
  }
  return platform;
}

void CostCache::update(int device, const std::function<bool(Platform&)>& change) const {
  const fs::path file = file_of(device);
  std::error_code error;
  fs::create_directories(file.parent_path(), error);
  const FolderLock lock(file.parent_path());
  Platform platform = detected_;
  read(device, platform);
  if (!change(platform)) return;

  // Readers take no lock, so they must see the old file or the new.
  const fs::path draft = file.parent_path() / "draft";
  std::ofstream stream(draft, std::ios::binary);
  stream << with_checksum(platform_text(excerpt(platform, device), FileFormat::text));
  stream.close();
  if (!stream || rename(draft.c_str(), file.c_str()) != 0)
    throw RunError("{}: cannot be written: {}; set TASKRUN_CACHE", file.string(),
                   std::generic_category().message(errno));
}

}  // namespace taskrun
