// NVML comes with the driver, not the toolkit, so it is loaded when it is needed.
#include <dlfcn.h>

#include <utility>

#include "devices/meter.hpp"

namespace taskrun {
namespace {

constexpr int nvml_success = 0;

template <class... Arguments>
bool call(void* library, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  return function != nullptr && function(arguments...) == nvml_success;
}

class Nvml : public Meter {
 public:
  // NVML numbers GPUs in another order than CUDA, and ignores CUDA_VISIBLE_DEVICES.
  Nvml(const std::string& uuid, const std::string& library)
      : library_(dlopen(library.c_str(), RTLD_LAZY | RTLD_NODELETE)),
        started_(library_ != nullptr && call(library_, "nvmlInit_v2")) {
    if (started_ && call(library_, "nvmlDeviceGetHandleByUUID", uuid.c_str(), &gpu_))
      last_ = millijoules();
  }

  ~Nvml() override {
    if (started_) call(library_, "nvmlShutdown");
    if (library_ != nullptr) dlclose(library_);
  }
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;

  [[nodiscard]] bool is_readable() const { return last_.has_value(); }

  std::optional<double> read() override {
    const auto now = millijoules();
    const auto before = std::exchange(last_, now);
    if (!now || !before || *now < *before) return std::nullopt;
    return static_cast<double>(*now - *before) * 1e-3;
  }

 private:
  [[nodiscard]] std::optional<unsigned long long> millijoules() const {
    unsigned long long total = 0;
    if (call(library_, "nvmlDeviceGetTotalEnergyConsumption", gpu_, &total)) return total;
    return std::nullopt;
  }

  void* library_;
  bool started_;
  void* gpu_ = nullptr;
  std::optional<unsigned long long> last_;
};

}  // namespace

std::unique_ptr<Meter> open_nvml(const std::string& uuid, const std::string& library) {
  auto meter = std::make_unique<Nvml>(uuid, library);
  return meter->is_readable() ? std::move(meter) : nullptr;
}

}  // namespace taskrun
