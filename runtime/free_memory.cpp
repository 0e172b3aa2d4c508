#include "runtime/free_memory.hpp"

namespace taskrun {

Decision decide_in_free_memory(Platform platform,
                               const std::function<Decision(const Platform&)>& decide,
                               const std::function<void(DeviceInfo&)>& measure,
                               std::vector<std::string>& notices) {
  std::vector<bool> measured(platform.devices.size());
  std::string taken;
  const auto fits = [&](const Plan& plan) {
    bool all_fit = true;
    for (int index = 0; index < std::ssize(platform.devices); ++index) {
      DeviceInfo& device = platform.devices[index];
      if (measured[index] || !device.own_memory || !plan.uses_device(index)) continue;
      measured[index] = true;
      try {
        measure(device);
      } catch (const RunError& error) {
        taken = notices.emplace_back(fmt::format("{} is left out: {}", device.name, error.what()));
        device.memory_bytes = 0;
      }
      all_fit &= plan.memory_bytes[index] <= device.memory_bytes;
    }
    return all_fit;
  };
  try {
    while (true)
      if (Decision decision = decide(platform); fits(decision.plan)) return decision;
  } catch (const InputError& error) {
    if (taken.empty()) throw;
    throw RunError("{}; without it, {}", taken, error.what());
  }
}

}  // namespace taskrun
