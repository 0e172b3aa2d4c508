#include "devices/optical/optical_device.hpp"

namespace taskrun {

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
