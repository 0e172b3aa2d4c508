// The emulated optical coprocessor as the runtime sees it: memory of its own, and tasks in turn.
#pragma once

#include "devices/cpu/cpu_device.hpp"

namespace taskrun {

// With the figures of the shipped platform `optical`.
void attach_optical_device(Platform& platform);

class OpticalDevice : public Device {
 public:
  // The emulation runs on the threads of that CPU.
  OpticalDevice(DeviceInfo info, DeviceInfo cpu)
      : Device(std::move(info)), cpu_(std::move(cpu), *this) {}

  // It stands for the device's digital controller too.
  CpuDevice& cpu() { return cpu_; }

  Memory allocate(std::int64_t bytes) override { return cpu_.allocate(bytes); }
  void copy_to_host(void* host, const void* device, size_t bytes, Stream stream) override {
    cpu_.copy_to_host(host, device, bytes, stream);
  }
  void copy_from_host(void* device, const void* host, size_t bytes, Stream stream) override {
    cpu_.copy_from_host(device, host, bytes, stream);
  }
  std::unique_ptr<Replay> record(std::span<const BoundTask> tasks) override {
    return replay_in_turn(tasks);
  }

 private:
  // One task may take minutes, so it stops between pieces.
  struct Cpu : CpuDevice {
    Cpu(DeviceInfo info, const Device& owner) : CpuDevice(std::move(info)), owner(owner) {}

    void share_out(std::int64_t groups, std::int64_t pieces,
                   const std::function<void(Piece)>& work) override;

    const Device& owner;
  };

  Cpu cpu_;
};

}  // namespace taskrun
