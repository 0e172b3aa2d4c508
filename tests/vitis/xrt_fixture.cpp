// A card beneath the real XRT library, which loads this as its driver for software emulation. It
// has a memory of its own, and runs the library of kernels that v++.py names in an xclbin.
//
// XRT has no interface for drivers. So this takes the device of XRT's own no-op driver, and
// redirects some of its virtual functions, which ties it to XRT 2.13.
//
// FIXTURE_FAULT is one of: upload, download and run, which fail; hang; no-upload and no-download,
// which leave the copy out.
#include <dlfcn.h>
#include <ert.h>
#include <experimental/xrt_xclbin.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <condition_variable>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "tests/vitis/include/hls_stream.h"

namespace {

constexpr size_t page_bytes = 4096;
constexpr size_t most_arguments = 256;

struct alignas(page_bytes) Page {
  std::array<unsigned char, page_bytes> bytes;
};

struct Buffer {
  size_t size;
  unsigned flags;
  std::vector<Page> host, device;
};

struct Card {
  std::mutex mutex;
  std::condition_variable ended;
  int unreported = 0;
  xrt::xclbin xclbin;
  void* library = nullptr;
  std::vector<xrt::xclbin::ip> units;        // by address, as a command's mask has them
  std::map<int, hls::stream<char>> streams;  // by memory
  std::map<unsigned, std::uint64_t> used;    // the same
  std::map<unsigned, Buffer> buffers;        // by handle
  unsigned next_handle = 1;
};

Card& card() {
  static Card* const one = new Card;  // XRT frees buffers at exit
  return *one;
}

bool has_fault(std::string_view name) {
  const char* const fault = std::getenv("FIXTURE_FAULT");
  return fault != nullptr && name == fault;
}

Buffer& buffer_of(unsigned handle) {
  const std::scoped_lock lock(card().mutex);
  return card().buffers.at(handle);
}

// These replace member functions, so the first parameter of each is the device.

unsigned allocate(void*, size_t size, unsigned flags) {
  const std::scoped_lock lock(card().mutex);
  const size_t pages = (size + page_bytes - 1) / page_bytes;
  Buffer buffer{size, flags, std::vector<Page>(pages), {}};
  if ((flags & XCL_BO_FLAGS_EXECBUF) == 0) {
    const unsigned bank = flags & XRT_BO_FLAGS_MEMIDX_MASK;
    if (card().used[bank] + size > card().xclbin.get_mems().at(bank).get_size_kb() * 1024)
      throw std::bad_alloc();
    card().used[bank] += size;
    buffer.device.resize(pages);
    std::memset(buffer.device.data(), 0xFF, size);  // NaN, so that a missing copy shows
    std::memset(buffer.host.data(), 0xFF, size);
  }
  card().buffers.emplace(card().next_handle, std::move(buffer));
  return card().next_handle++;
}

void release(void*, unsigned handle) {
  const Buffer& buffer = buffer_of(handle);
  const std::scoped_lock lock(card().mutex);
  if (!buffer.device.empty()) card().used[buffer.flags & XRT_BO_FLAGS_MEMIDX_MASK] -= buffer.size;
  card().buffers.erase(handle);
}

void* map(void*, unsigned handle, bool) { return buffer_of(handle).host.data(); }

// A device address is that of the buffer's second copy.
void describe(void*, unsigned handle, xclBOProperties* properties) {
  const Buffer& buffer = buffer_of(handle);
  properties->handle = handle;
  properties->flags = buffer.flags;
  properties->size = buffer.size;
  properties->paddr = reinterpret_cast<std::uint64_t>(buffer.device.data());
}

void sync_buffer(void*, unsigned handle, xclBOSyncDirection direction, size_t size, size_t offset) {
  Buffer& buffer = buffer_of(handle);
  const bool uploads = direction == XCL_BO_SYNC_BO_TO_DEVICE;
  const bool is_table = buffer.size < page_bytes;  // faults spare those, so that the run begins
  if (offset + size > buffer.size || (!is_table && has_fault(uploads ? "upload" : "download")))
    throw std::runtime_error("unable to sync BO");
  if (!is_table && has_fault(uploads ? "no-upload" : "no-download")) return;
  char* const host = reinterpret_cast<char*>(buffer.host.data()) + offset;
  char* const device = reinterpret_cast<char*>(buffer.device.data()) + offset;
  std::memcpy(uploads ? device : host, uploads ? host : device, size);
}

// Every argument is a word, and a function ignores those that it lacks.
template <size_t... index>
void call(void* top, const std::array<std::uint64_t, most_arguments>& words,
          std::index_sequence<index...>) {
  reinterpret_cast<void (*)(decltype(index)...)>(top)(words[index]...);
}

void execute(void*, unsigned handle) {
  auto* const packet = reinterpret_cast<ert_start_kernel_cmd*>(buffer_of(handle).host.data());
  const char* const registers =
      reinterpret_cast<char*>(packet) + size_t{4} * (2 + packet->extra_cu_masks);
  const std::uint32_t* const masks = &packet->cu_mask;
  size_t mask = 0;
  while (masks[mask] == 0) ++mask;
  const xrt::xclbin::ip unit = card().units.at(32 * mask + std::countr_zero(masks[mask]));
  std::array<std::uint64_t, most_arguments> words{};
  for (const xrt::xclbin::arg& argument : unit.get_args()) {
    std::uint64_t& word = words.at(argument.get_index());
    if (argument.get_size() > 0)
      std::memcpy(&word, registers + argument.get_offset(), sizeof word);
    else
      word =
          reinterpret_cast<std::uint64_t>(&card().streams[argument.get_mems().at(0).get_index()]);
  }
  void* const top =
      dlsym(card().library, unit.get_name().substr(0, unit.get_name().find(':')).c_str());
  if (has_fault("hang")) return;
  std::thread([=] {
    if (!has_fault("run")) call(top, words, std::make_index_sequence<most_arguments>());
    const std::scoped_lock lock(card().mutex);
    packet->state = has_fault("run") ? ERT_CMD_STATE_ERROR : ERT_CMD_STATE_COMPLETED;
    ++card().unreported;
    card().ended.notify_all();
  }).detach();
}

int await(void*, int milliseconds) {
  std::unique_lock lock(card().mutex);
  card().ended.wait_for(lock, std::chrono::milliseconds(milliseconds),
                        [] { return card().unreported > 0; });
  return std::exchange(card().unreported, 0) > 0 ? 1 : 0;
}

void (*load_without_card)(void*, const axlf*);

void load(void* device, const axlf* image) {
  card().xclbin = xrt::xclbin(image);
  const std::string_view bytes(reinterpret_cast<const char*>(image), image->m_header.m_length);
  const std::string_view before = "<project name='";
  const size_t start = bytes.find(before) + before.size();
  card().library =
      dlopen(std::string(bytes.substr(start, bytes.find('\'', start) - start)).c_str(), RTLD_NOW);
  if (card().library == nullptr) throw std::runtime_error("the xclbin is for another platform");
  card().units = card().xclbin.get_ips();
  std::sort(card().units.begin(), card().units.end(), [](const auto& a, const auto& b) {
    return a.get_base_address() < b.get_base_address();
  });
  load_without_card(device, image);
}

[[gnu::constructor]] void redirect_driver() {
  void* const driver = dlopen("libxrt_noop.so.2", RTLD_NOW | RTLD_GLOBAL);
  auto** const table = static_cast<void**>(dlsym(driver, "_ZTVN8xrt_core4noop6deviceE"));
  Dl_info place{};
  ElfW(Sym)* symbol = nullptr;
  dladdr1(table, &place, reinterpret_cast<void**>(&symbol), RTLD_DL_SYMENT);
  const size_t entries = symbol->st_size / sizeof(void*);
  void** const end = table + entries;
  char* const first_page =
      reinterpret_cast<char*>(table) - reinterpret_cast<std::uintptr_t>(table) % getpagesize();
  mprotect(first_page, reinterpret_cast<char*>(end) - first_page, PROT_READ | PROT_WRITE);

  const auto redirect = [&](const std::string& prefix, const char* method, auto* replacement) {
    void** const entry = std::find(
        table, end, dlsym(driver, (prefix + "8xrt_core4shimINS_11device_pcieEE" + method).c_str()));
    if (entry == end) std::abort();
    return reinterpret_cast<decltype(replacement)>(
        std::exchange(*entry, reinterpret_cast<void*>(replacement)));
  };
  redirect("_ZN", "8alloc_boEmj", allocate);
  redirect("_ZN", "7free_boEj", release);
  redirect("_ZN", "6map_boEjb", map);
  redirect("_ZNK", "17get_bo_propertiesEjP15xclBOProperties", describe);
  redirect("_ZN", "7sync_boEj18xclBOSyncDirectionmm", sync_buffer);
  redirect("_ZN", "8exec_bufEj", execute);
  redirect("_ZNK", "9exec_waitEi", await);
  load_without_card = redirect("_ZN", "9load_axlfEPK4axlf", load);
}

}  // namespace
