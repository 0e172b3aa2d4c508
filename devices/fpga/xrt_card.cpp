// A card behind XRT's native interface.
#include <dlfcn.h>
#include <fmt/core.h>
#include <xrt/xrt_bo.h>
#include <xrt/xrt_device.h>
#include <xrt/xrt_kernel.h>

#include <chrono>
#include <cstring>
#include <mutex>

#include "devices/fpga/xrt.hpp"
#include "graphs/error.hpp"
#include "graphs/message_file.hpp"
#include "graphs/quantities.hpp"

namespace taskrun {
namespace {

// XRT trusts the header: it crashes on an empty file, and reads past the end of a cut one.
void check_header(const std::string& path, const std::string& image) {
  if (image.empty()) throw InputError("{}: the xclbin is empty", path);
  if (!image.starts_with(std::string("xclbin2") + '\0'))
    throw InputError("{}: is no xclbin; it does not start with 'xclbin2'", path);
  axlf top{};
  std::memcpy(&top, image.data(), std::min(sizeof top, image.size()));
  const std::uint64_t table = offsetof(axlf, m_sections);
  const std::uint64_t needed =
      std::max<std::uint64_t>({sizeof top, top.m_header.m_length,
                               table + top.m_header.m_numSections * sizeof(axlf_section_header)});
  if (image.size() < needed)
    throw InputError("{}: the xclbin is cut: it has {} bytes of {}", path, image.size(), needed);
  for (std::uint32_t index = 0; index < top.m_header.m_numSections; ++index) {
    axlf_section_header section{};
    std::memcpy(&section, image.data() + table + index * sizeof section, sizeof section);
    if (section.m_sectionOffset > top.m_header.m_length ||
        section.m_sectionSize > top.m_header.m_length - section.m_sectionOffset)
      throw InputError("{}: the xclbin is damaged: section {} ends outside of it", path, index + 1);
  }
}

xrt::xclbin read_xclbin(const std::string& path) {
  const std::string image = read_whole(path, "xclbin");
  check_header(path, image);
  try {
    xrt::xclbin xclbin(std::vector<char>(image.begin(), image.end()));
    if (xclbin.get_kernels().empty()) throw std::runtime_error("it has no kernels");
    return xclbin;
  } catch (const std::exception& error) {
    throw InputError("{}: the xclbin is damaged: {}", path, error.what());
  }
}

// XRT reports each failure as an exception of its own choice.
template <class Action>
auto through_xrt(const std::string& doing, const Action& action,
                 int kernel = CardFault::no_kernel) {
  try {
    return action();
  } catch (const std::exception& error) {
    throw CardFault(fmt::format("XRT failed {}: {}", doing, error.what()), kernel);
  }
}

xrt::device open_device(const DeviceInfo& device) {
  // Debian's XRT cannot find its own driver for cards.
  if (std::getenv("XILINX_XRT") == nullptr &&
      dlopen("libxrt_core.so.2", RTLD_NOW | RTLD_GLOBAL) == nullptr)
    throw CardFault(fmt::format("XRT's driver cannot be loaded: {}", dlerror()));
  return through_xrt("to open the card", [&] { return xrt::device(device.ordinal); });
}

class XrtBuffer : public Card::Buffer {
 public:
  explicit XrtBuffer(xrt::bo object) : object(std::move(object)) {}

  void write(std::int64_t offset, const void* from, size_t bytes) override {
    through_xrt("in a copy to the card", [&] {
      object.write(from, bytes, offset);
      object.sync(XCL_BO_SYNC_BO_TO_DEVICE, bytes, offset);
    });
  }

  void read(std::int64_t offset, void* to, size_t bytes) override {
    through_xrt("in a copy from the card", [&] {
      object.sync(XCL_BO_SYNC_BO_FROM_DEVICE, bytes, offset);
      object.read(to, bytes, offset);
    });
  }

  xrt::bo object;
};

class XrtCard : public Card {
 public:
  explicit XrtCard(const DeviceInfo& device)
      : path_(device.access.xclbin), xclbin_(read_xclbin(path_)), device_(open_device(device)) {}

  void load(const Design& design) override {
    design_ = &design;
    for (int kernel = 0; kernel < std::ssize(design.kernels); ++kernel) check_arguments(kernel);
    const xrt::uuid uuid =
        through_xrt("to load " + path_, [&] { return device_.load_xclbin(xclbin_); });
    for (int kernel = 0; kernel < std::ssize(design.kernels); ++kernel)
      kernels_.push_back(through_xrt(
          "to open the kernel",
          [&] { return xrt::kernel(device_, uuid, design.kernels[kernel].name); }, kernel));
  }

  [[nodiscard]] int bank_of(Design::Anchor anchor) const override {
    return through_xrt(
        "to name an argument's bank",
        [&] { return kernels_[anchor.kernel].group_id(anchor.argument); }, anchor.kernel);
  }

  std::unique_ptr<Buffer> allocate(int bank, std::int64_t bytes) override {
    try {
      return std::make_unique<XrtBuffer>(xrt::bo(device_, bytes, bank));
    } catch (const std::exception& error) {
      const xrt::xclbin::mem memory = xclbin_.get_mems().at(bank & XRT_BO_FLAGS_MEMIDX_MASK);
      throw CardFault(fmt::format("bank {}, of {}, is full: {}", memory.get_tag(),
                                  bytes_text(1024 * static_cast<double>(memory.get_size_kb())),
                                  error.what()));
    }
  }

  void run(std::span<const Start> group, double timeout_seconds) override {
    if (is_stuck_) throw CardFault("an earlier run has not ended; reset the card");
    // Until all have ended well, some may be waiting for a stream.
    is_stuck_ = true;
    auto runs = std::make_unique<std::vector<xrt::run>>();
    try {
      for (const Start& start : group)
        runs->push_back(through_xrt(
            "to start the kernel", [&] { return started(start); }, start.kernel));
      await(group, *runs, timeout_seconds);
    } catch (const CardFault&) {
      abandon(std::move(runs));
      throw;
    }
    is_stuck_ = false;
  }

 private:
  // XRT checks neither their number nor their sizes, and would run on stale values.
  void check_arguments(int index) const {
    const Design::Kernel& wanted = design_->kernels[index];
    const auto refuse = [&](const std::string& cause) {
      throw CardFault(
          fmt::format("{} {}; export and build it again, with this run's options", path_, cause),
          index);
    };
    const xrt::xclbin::kernel kernel = xclbin_.get_kernel(wanted.name);
    if (!kernel) refuse("has no kernel " + wanted.name);
    if (kernel.get_num_args() != wanted.arguments.size())
      refuse(fmt::format("gives kernel {} {} arguments, not {}", wanted.name, kernel.get_num_args(),
                         wanted.arguments.size()));
    for (int at = 0; at < std::ssize(wanted.arguments); ++at) {
      const Design::Argument& argument = wanted.arguments[at];
      const xrt::xclbin::arg found = kernel.get_arg(at);
      if (found.get_name() != argument.name)
        refuse(fmt::format("gives kernel {} the argument {}, not {}", wanted.name, found.get_name(),
                           argument.name));
      if (!argument.is_stream() && found.get_size() != sizeof(std::int64_t))
        refuse(fmt::format("gives argument {} of kernel {} {} bytes, not 8", argument.name,
                           wanted.name, found.get_size()));
    }
  }

  xrt::run started(const Start& start) {
    xrt::run run(kernels_[start.kernel]);
    const std::vector<Design::Argument>& arguments = design_->kernels[start.kernel].arguments;
    for (int index = 0; index < std::ssize(arguments); ++index) {
      if (arguments[index].is_buffer())
        run.set_arg(index, static_cast<XrtBuffer*>(start.values[index].buffer)->object);
      else if (!arguments[index].is_stream())
        run.set_arg(index, start.values[index].number);
    }
    run.start();
    return run;
  }

  // A kernel that fails leaves its neighbours waiting, so it looks at all of them in turn.
  static void await(std::span<const Start> group, const std::vector<xrt::run>& runs,
                    double timeout_seconds) {
    using Clock = std::chrono::steady_clock;
    constexpr std::chrono::milliseconds patience(50);
    const Clock::time_point start = Clock::now();
    for (size_t awaited = 0; awaited < runs.size();) {
      const int kernel = group[awaited].kernel;
      if (through_xrt(
              "to wait for the kernel", [&] { return runs[awaited].wait(patience); }, kernel) ==
          ERT_CMD_STATE_COMPLETED) {
        ++awaited;
        continue;
      }
      for (size_t other = awaited; other < runs.size(); ++other)
        if (const ert_cmd_state state = runs[other].state(); state == ERT_CMD_STATE_ERROR ||
                                                             state == ERT_CMD_STATE_ABORT ||
                                                             state > ERT_CMD_STATE_SUBMITTED)
          throw CardFault(
              fmt::format("the kernel failed, in XRT's state {}", static_cast<int>(state)),
              group[other].kernel);
      if (timeout_seconds > 0 &&
          Clock::now() - start > std::chrono::duration<double>(timeout_seconds))
        throw CardFault(fmt::format("the kernel did not end within {}; --fpga-timeout allows more",
                                    seconds_text(timeout_seconds)),
                        kernel);
    }
  }

  // Closing these would wait for the kernels.
  void abandon(std::unique_ptr<std::vector<xrt::run>> runs) {
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    static auto& abandoned = *new std::vector<std::shared_ptr<void>>;
    abandoned.push_back(std::move(runs));
    abandoned.push_back(std::make_shared<xrt::device>(device_));
  }

  std::string path_;
  xrt::xclbin xclbin_;
  xrt::device device_;
  const Design* design_ = nullptr;
  std::vector<xrt::kernel> kernels_;
  bool is_stuck_ = false;
};

}  // namespace

XclbinFacts inspect_xclbin(const std::string& path) {
  using Type = xrt::xclbin::mem::memory_type;
  const xrt::xclbin xclbin = read_xclbin(path);  // its parts point into it
  XclbinFacts facts;
  for (const xrt::xclbin::mem& memory : xclbin.get_mems()) {
    const Type type = memory.get_type();
    if (!memory.get_used() || type == Type::streaming || type == Type::streaming_connection)
      continue;
    facts.banks.push_back(memory.get_tag());
    facts.bytes += static_cast<std::int64_t>(memory.get_size_kb()) * 1024;
  }
  if (facts.banks.empty()) throw InputError("{}: the xclbin uses no bank of memory", path);
  return facts;
}

std::unique_ptr<Card> open_xrt_card(const DeviceInfo& device) {
  return std::make_unique<XrtCard>(device);
}

std::function<std::string()> open_power_reports(const DeviceInfo& device) {
  return [card = open_device(device)] { return card.get_info<xrt::info::device::electrical>(); };
}

}  // namespace taskrun
