#include "devices/fpga/fpga_device.hpp"

#include <sys/mman.h>

#include "devices/fpga/xrt.hpp"
#include "graphs/error.hpp"

namespace taskrun {
namespace {

using Kind = Design::Argument::Kind;

std::unique_ptr<Card> open_card(const DeviceInfo& info) {
  if (!info.access.uses_xrt) return open_simulated_card(info);
  if (info.access.xclbin.empty())
    throw InputError("{} needs --xclbin; 'taskrun export' writes what Vitis builds it from",
                     info.name);
  try {
    return open_xrt_card(info);
  } catch (const CardFault& fault) {
    throw RunError("{}: {}", info.name, fault.what());
  }
}

// An emulation may be slower than the model by any factor.
double timeout_of(const DeviceInfo& info, double modelled_seconds) {
  constexpr double least_seconds = 10;
  constexpr double model_error = 50;
  if (info.access.timeout_seconds > 0 || info.emulated) return info.access.timeout_seconds;
  return least_seconds + model_error * modelled_seconds;
}

}  // namespace

template <class Action>
auto FpgaDevice::for_task(const std::string& title, const Action& action) const {
  try {
    return action();
  } catch (const CardFault& fault) {
    throw RunError("{}: {}: {}", info().name, title, fault.what());
  }
}

// Its `run` only notes the start, unless it ends its group.
class FpgaDevice::TaskKernel : public Kernel {
 public:
  TaskKernel(FpgaDevice& device, Task task)
      : device_(device),
        task_(std::move(task)),
        kernel_(device.design_->kernels[task_.role.kernel]) {
    const std::vector<Table> tables =
        task_.circuit.tables ? task_.circuit.tables(device) : std::vector<Table>();
    for (int index = 0; index < std::ssize(kernel_.arguments); ++index) {
      const Design::Argument& argument = kernel_.arguments[index];
      banks_.push_back(argument.is_buffer() ? device.card_->bank_of({task_.role.kernel, index})
                                            : 0);
      if (argument.kind != Kind::table) continue;
      const Table& table = tables[argument.index];
      tables_.push_back(device.card_->allocate(banks_.back(), std::ssize(table) + word_bytes));
      if (!table.empty()) tables_.back()->write(0, table.data(), table.size());
    }
  }

  void run(void* const* data, BlockRange blocks, Stream) const override {
    std::vector<Card::Start> group = std::move(device_.starts_);
    device_.starts_.clear();
    group.push_back(device_.for_task(task_.title, [&] { return start_of(data, blocks); }));
    device_.titles_[task_.role.kernel] = &task_.title;
    if (!task_.ends_group) {
      device_.starts_ = std::move(group);
      return;
    }
    try {
      device_.card_->run(group, timeout_of(device_.info(), task_.group_seconds));
    } catch (const CardFault& fault) {
      throw RunError(
          "{}: {}: {}", device_.info().name,
          fault.kernel == CardFault::no_kernel ? task_.title : *device_.titles_.at(fault.kernel),
          fault.what());
    }
  }

 private:
  [[nodiscard]] Card::Start start_of(void* const* data, BlockRange blocks) const {
    const std::array numbers{blocks.first, blocks.end, task_.layout.width, task_.layout.points};
    Card::Start start{task_.role.kernel, std::vector<Card::Value>(kernel_.arguments.size())};
    for (size_t index = 0; index < start.values.size(); ++index) {
      const Design::Argument& argument = kernel_.arguments[index];
      if (argument.kind == Kind::table) {
        start.values[index].buffer = tables_[argument.index].get();
      } else if (argument.kind == Kind::launch) {
        start.values[index].number = numbers[argument.index];
      } else if (!argument.is_stream()) {
        const auto* const origin = static_cast<const std::byte*>(data[argument.index]);
        const Region& region =
            device_.region_at(origin + blocks.first * task_.block_bytes[argument.index]);
        if (argument.is_buffer() && region.bank != banks_[index])
          throw CardFault(
              fmt::format("the xclbin wants {} in two banks; link it with the exported link.cfg",
                          region.title));
        start.values[index] = {region.buffer.get(), origin - region.start};
      }
    }
    return start;
  }

  FpgaDevice& device_;
  Task task_;
  const Design::Kernel& kernel_;
  std::vector<int> banks_;  // by argument
  std::vector<std::unique_ptr<Card::Buffer>> tables_;
};

FpgaDevice::FpgaDevice(const DeviceInfo& info) : FpgaDevice(info, open_card(info)) {}

FpgaDevice::FpgaDevice(const DeviceInfo& info, std::unique_ptr<Card> card)
    : Device(info), card_(std::move(card)) {}

void FpgaDevice::load(const Design& design, const std::vector<std::string>& titles) {
  design_ = &design;
  try {
    card_->load(design);
  } catch (const CardFault& fault) {
    throw InputError("{}: {}: {}", info().name, titles[std::max(fault.kernel, 0)], fault.what());
  }
}

void FpgaDevice::claim(std::byte* start, std::int64_t bytes, Design::Anchor anchor,
                       const std::string& title) {
  for_task(title, [&] {
    const int bank = card_->bank_of(anchor);
    regions_[start + bytes] = {start, card_->allocate(bank, bytes), bank, title};
  });
}

std::unique_ptr<Kernel> FpgaDevice::prepare(Task task) {
  const std::string title = task.title;
  return for_task(title, [&] { return std::make_unique<TaskKernel>(*this, std::move(task)); });
}

Memory FpgaDevice::allocate(std::int64_t bytes) {
  void* const names =
      mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (names == MAP_FAILED) throw std::bad_alloc();
  return {static_cast<std::byte*>(names), [this, bytes](std::byte* start) {
            regions_.erase(regions_.upper_bound(start), regions_.upper_bound(start + bytes));
            munmap(start, bytes);
          }};
}

const FpgaDevice::Region& FpgaDevice::region_at(const void* address) const {
  const auto found = regions_.upper_bound(static_cast<const std::byte*>(address));
  if (found == regions_.end() || address < found->second.start)
    throw RunError("{}: an address is in none of its buffers", info().name);
  return found->second;
}

void FpgaDevice::copy_to_host(void* host, const void* device, size_t bytes, Stream) {
  const Region& region = region_at(device);
  for_task(region.title, [&] {
    region.buffer->read(static_cast<const std::byte*>(device) - region.start, host, bytes);
  });
}

void FpgaDevice::copy_from_host(void* device, const void* host, size_t bytes, Stream) {
  const Region& region = region_at(device);
  for_task(region.title, [&] {
    region.buffer->write(static_cast<std::byte*>(device) - region.start, host, bytes);
  });
}

std::unique_ptr<Replay> FpgaDevice::record(std::span<const BoundTask> tasks) {
  return replay_in_turn(tasks);
}

}  // namespace taskrun
