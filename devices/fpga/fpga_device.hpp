// An FPGA as the runtime sees it. Its addresses are only names: each claimed range of them stands
// for a buffer in one of the card's banks.
#pragma once

#include <filesystem>

#include "devices/device.hpp"
#include "devices/fpga/card.hpp"

namespace taskrun {

// Adds the cards of this machine, or else a simulated one. Throws InputError for a bad xclbin.
void detect_fpgas(CardAccess access, Platform& platform,
                  const std::filesystem::path& driver = "/sys/bus/pci/drivers/xocl");

class FpgaDevice : public Device {
 public:
  struct Task {
    Design::Role role;
    bool ends_group;
    const Circuit& circuit;
    BlockLayout layout;                     // of its first port
    std::vector<std::int64_t> block_bytes;  // by port; 0 if the task sees all of it
    double group_seconds;                   // by the model
    std::string title;
  };

  // Both throw RunError, which names the card, as all else does.
  explicit FpgaDevice(const DeviceInfo& info);
  FpgaDevice(const DeviceInfo& info, std::unique_ptr<Card> card);

  // The titles are those of a task for each kernel. Throws InputError if the card cannot run it.
  void load(const Design& design, const std::vector<std::string>& titles);
  // It lasts as long as the memory that it lies in.
  void claim(std::byte* start, std::int64_t bytes, Design::Anchor anchor, const std::string& title);
  std::unique_ptr<Kernel> prepare(Task task);

  Memory allocate(std::int64_t bytes) override;
  void copy_to_host(void* host, const void* device, size_t bytes, Stream) override;
  void copy_from_host(void* device, const void* host, size_t bytes, Stream) override;
  std::unique_ptr<Replay> record(std::span<const BoundTask> tasks) override;

 private:
  class TaskKernel;

  struct Region {
    const std::byte* start;
    std::unique_ptr<Card::Buffer> buffer;
    int bank;
    std::string title;
  };

  [[nodiscard]] const Region& region_at(const void* address) const;
  template <class Action>
  auto for_task(const std::string& title, const Action& action) const;

  std::unique_ptr<Card> card_;
  const Design* design_ = nullptr;
  std::map<const std::byte*, Region> regions_;  // by their ends
  // The group so far, and its tasks' titles.
  std::vector<Card::Start> starts_;
  std::map<int, const std::string*> titles_;  // by kernel
};

}  // namespace taskrun
