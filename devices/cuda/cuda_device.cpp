#include "devices/cuda/cuda_device.hpp"

#include <algorithm>
#include <mutex>

#include "devices/cuda/branches.hpp"
#include "devices/cuda/capture.hpp"
#include "graphs/error.hpp"

namespace taskrun {

void check_cuda(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or StarPU's next call would trip over it
  throw RunError("CUDA failed {}: {}", doing, cudaGetErrorString(status));
}

namespace {

class EventTimer : public StreamTimer {
 public:
  explicit EventTimer(int ordinal) : ordinal_(ordinal) {
    check_cuda(cudaSetDevice(ordinal), "to open the GPU");
    for (auto* owner : {&start_, &stop_}) {
      cudaEvent_t event = nullptr;
      check_cuda(cudaEventCreate(&event), "to make an event");
      owner->reset(event);
    }
  }

  void start(Stream stream) override {
    check_cuda(cudaSetDevice(ordinal_), "to open the GPU");
    check_cuda(cudaEventRecord(start_.get(), static_cast<cudaStream_t>(stream)),
               "to use the stream");
  }
  void stop(Stream stream) override {
    check_cuda(cudaEventRecord(stop_.get(), static_cast<cudaStream_t>(stream)),
               "to use the stream");
  }
  double wait() override {
    check_cuda(cudaEventSynchronize(stop_.get()), "in a kernel");
    float milliseconds = 0;
    check_cuda(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()), "to time a run");
    return milliseconds / 1e3;
  }

 private:
  int ordinal_;
  Owned<cudaEvent_t, cudaEventDestroy> start_, stop_;
};

// Jobs may share an array, and the last of them unpins it. Memory that the host has pinned itself,
// or that cannot be, is copied as it is.
std::shared_ptr<void> share_pinning(void* host, std::int64_t bytes) {
  static std::mutex mutex;
  static std::map<void*, int> users;
  const std::scoped_lock lock(mutex);
  if (!users.contains(host) &&
      cudaHostRegister(host, bytes, cudaHostRegisterPortable) != cudaSuccess) {
    cudaGetLastError();
    return nullptr;
  }
  ++users[host];
  return {host, [](void* pinned) {
            const std::scoped_lock last(mutex);
            if (--users[pinned] > 0) return;
            users.erase(pinned);
            if (cudaHostUnregister(pinned) != cudaSuccess) cudaGetLastError();
          }};
}

class CudaDevice : public Device {
 public:
  explicit CudaDevice(DeviceInfo info) : Device(std::move(info)) {
    select();
    cudaStream_t stream = nullptr;
    check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "to make a stream");
    own_stream_.reset(stream);
  }

  Memory allocate(std::int64_t bytes) override {
    select();
    void* memory = nullptr;
    check_cuda(cudaMalloc(&memory, bytes), "to allocate device memory");
    return {static_cast<std::byte*>(memory), cudaFree};
  }

  void copy_to_host(void* host, const void* device, size_t bytes, Stream stream) override {
    copy(host, device, bytes, stream);
  }

  void copy_from_host(void* device, const void* host, size_t bytes, Stream stream) override {
    copy(device, host, bytes, stream);
  }

  std::shared_ptr<void> pin(void* host, std::int64_t bytes) override {
    select();
    return share_pinning(host, bytes);
  }

  std::unique_ptr<Replay> record(std::span<const BoundTask> tasks) override {
    select();
    return capture_replay(tasks, own_stream_.get());
  }

  [[nodiscard]] bool tests_loops() const override { return captures_loops; }
  std::unique_ptr<Iterator> record_until(std::span<const BoundTask> tasks,
                                         const EndTest& test) override {
    select();
    return capture_loop(tasks, test, *this);
  }

  void branch(const Needs& needs, const std::function<void(int)>& launch,
              Stream stream) const override {
    capture_branches(needs, launch, stream);
  }

  [[nodiscard]] int tasks_per_replay() const override { return 500; }

  std::unique_ptr<StreamTimer> make_timer() override {
    return std::make_unique<EventTimer>(info().ordinal);
  }
  [[nodiscard]] Stream own_stream() const override { return own_stream_.get(); }

 private:
  void select() const { check_cuda(cudaSetDevice(info().ordinal), "to open the GPU"); }

  void copy(void* to, const void* from, size_t bytes, Stream given) {
    select();
    cudaStream_t stream = given != nullptr ? static_cast<cudaStream_t>(given) : own_stream_.get();
    check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "to start a copy");
    check_cuda(cudaStreamSynchronize(stream), "in a kernel or a copy");
  }

  Owned<cudaStream_t, cudaStreamDestroy> own_stream_;
};

std::string uuid_text(const cudaUUID_t& uuid) {
  std::string text = "GPU";
  for (size_t i = 0; i < sizeof uuid.bytes; ++i) {
    const bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
    text +=
        fmt::format("{}{:02x}", starts_group ? "-" : "", static_cast<unsigned char>(uuid.bytes[i]));
  }
  return text;
}

DeviceInfo describe(int ordinal, const cudaDeviceProp& properties) {
  constexpr double polling_watts = 4.5;
  const auto attribute = [ordinal](cudaDeviceAttr which) {
    int value = 0;
    check_cuda(cudaDeviceGetAttribute(&value, which, ordinal), "to describe a GPU");
    return static_cast<double>(value);
  };
  const double processors = properties.multiProcessorCount;
  const double double_lanes = 128 / attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio);
  const double peak_bandwidth =
      2e3 * attribute(cudaDevAttrMemoryClockRate) * properties.memoryBusWidth / 8;
  // The watts are assumed, from an H100 and scaled by its size.
  return {.name = fmt::format("cuda{}", ordinal),
          .kind = DeviceKind::cuda,
          .model = properties.name,
          .uuid = uuid_text(properties.uuid),
          .ordinal = ordinal,
          .own_memory = true,
          .memory_bytes = static_cast<std::int64_t>(properties.totalGlobalMem),
          .flops = 2e3 * attribute(cudaDevAttrClockRate) * processors * double_lanes,
          .bandwidth = 0.9 * peak_bandwidth,
          .cache_bytes = properties.l2CacheSize,
          .launch_seconds = 1.2e-6,
          .saturation = processors * 128,
          .busy_watts = 3.7 * processors,
          .idle_watts = 0.9 * processors,
          .driver_watts = polling_watts};
}

// PCIe 5 from Hopper on, else PCIe 4. Assumed.
Link link_of(const cudaDeviceProp& properties) {
  const double rate = properties.major >= 9 ? 45e9 : 22e9;
  return {.latency = 15e-6, .rate_in = rate, .rate_out = rate, .joules_per_byte = 3e-10};
}

}  // namespace

void detect_gpus(Platform& platform) {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    platform.why_no_gpu =
        driver == 0 ? "no NVIDIA driver is installed" : cudaGetErrorString(status);
    cudaGetLastError();
    return;
  }
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cudaDeviceProp properties{};
    check_cuda(cudaGetDeviceProperties(&properties, ordinal), "to describe a GPU");
    const int architecture = 10 * properties.major + properties.minor;
    if (architecture >= TASKRUN_OLDEST_GPU) {
      const DeviceInfo gpu = describe(ordinal, properties);
      platform.attach(gpu, link_of(properties));
    } else {
      platform.why_no_gpu = fmt::format("the {} needs a build with -DCMAKE_CUDA_ARCHITECTURES={}",
                                        properties.name, architecture);
    }
  }
  if (platform.devices.back().kind == DeviceKind::cuda) platform.why_no_gpu.clear();
}

std::int64_t usable_gpu_bytes(const DeviceInfo& gpu) {
  constexpr std::int64_t reserve = 512 << 20;
  size_t free = 0;
  size_t total = 0;
  check_cuda(cudaSetDevice(gpu.ordinal), "to open the GPU");
  check_cuda(cudaMemGetInfo(&free, &total), "to measure free memory");
  return std::max<std::int64_t>(static_cast<std::int64_t>(free) - reserve, 0);
}

std::unique_ptr<Device> open_gpu(const DeviceInfo& gpu) {
  return std::make_unique<CudaDevice>(gpu);
}

}  // namespace taskrun
