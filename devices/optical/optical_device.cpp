#include "devices/optical/optical_device.hpp"

#include "graphs/error.hpp"

namespace taskrun {

void OpticalDevice::Cpu::share_out(std::int64_t groups, std::int64_t pieces,
                                   const std::function<void(Piece)>& work) {
  CpuDevice::share_out(groups, pieces, [&](Piece piece) {
    if (owner.is_abandoned) throw RunError("{}: the run was stopped", owner.info().name);
    work(piece);
  });
}

void attach_optical_device(Platform& platform) {
  platform.attach({.name = "optical0",
                   .kind = DeviceKind::optical,
                   .model = "optical emulator",
                   .emulated = true,
                   .own_memory = true,
                   .memory_bytes = 4'000'000'000,
                   .flops = 10e9,
                   .bandwidth = 10e9,
                   .busy_watts = 60,
                   .idle_watts = 20},
                  {.rate_in = 8e9, .rate_out = 8e9});
}

}  // namespace taskrun
