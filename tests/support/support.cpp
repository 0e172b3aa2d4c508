#include "tests/support/support.hpp"

#include <cstring>
#include <fstream>
#include <sstream>

#include "codelets/catalog.hpp"
#include "devices/cpu/cpu_device.hpp"
#include "devices/patterns/points.hpp"
#include "scheduler/platform_file.hpp"
#include "tests/support/test_kernels.hpp"

namespace taskrun::test {
namespace {

template <Gather kind, int halo>
struct Gathering {
  template <class Real>
  class GatherKernel : public Kernel {
   public:
    explicit GatherKernel(const KernelSetup& setup) : layout_(setup.layouts[1]) {}

    void run(void* const* data, BlockRange blocks, [[maybe_unused]] Stream stream) const override {
      const GatherBody<Real> body{kind,
                                  static_cast<const Real*>(data[0]),
                                  static_cast<Real*>(data[1]),
                                  blocks.first * layout_.block_elements(),
                                  layout_.rows,
                                  layout_.points,
                                  layout_.width,
                                  halo};
      const std::int64_t count = blocks.size() * layout_.block_elements();
#ifdef TASKRUN_CUDA
      if (stream != nullptr) return run_points_on_cuda(body, count, stream);
#endif
      for (std::int64_t index = 0; index < count; ++index) body(index);
    }

   private:
    BlockLayout layout_;
  };

  static Codelet codelet(const std::string& name, Port x, Access y) {
    x.halo = halo;
    return {
        .name = name, .ports = {x, {"y", y}}, .implementations = on_cpu_and_cuda<GatherKernel>()};
  }
};

template <class Real>
struct FailingKernel : Kernel {
  explicit FailingKernel(const KernelSetup&) {}
  void run(void* const*, BlockRange, Stream) const override { throw RunError("it broke"); }
};

// y = its variant's number, so that a test sees which one ran.
template <class Real>
class TellingKernel : public Kernel {
 public:
  explicit TellingKernel(const KernelSetup& setup)
      : block_elements_(setup.layouts[0].block_elements()),
        value_(setup.variant == "rough"      ? 2
               : setup.variant == "roughest" ? 3
                                             : 1) {}
  void run(void* const* data, BlockRange blocks, Stream) const override {
    std::fill_n(static_cast<Real*>(data[0]) + blocks.first * block_elements_,
                blocks.size() * block_elements_, value_);
  }

 private:
  std::int64_t block_elements_;
  Real value_;
};

class Card : public CpuDevice {
 public:
  using CpuDevice::CpuDevice;

  Memory allocate(std::int64_t bytes) override {
    Memory memory = CpuDevice::allocate(bytes);
    std::memset(memory.get(), 0xFF, bytes);
    return memory;
  }
};

}  // namespace

const Catalog& catalog() {
  static const Catalog extended = [] {
    Catalog all = builtin_codelets();
    const Port halo{.name = "x", .reach = Reach::halo};
    const Port whole{.name = "x", .reach = Reach::whole};
    const Port scalar{"x", Access::read, std::vector<std::string>{}};
    add(all, Gathering<Gather::neighbours, 1>::codelet("near", halo, Access::write));
    add(all, Gathering<Gather::neighbours, 70>::codelet("far", halo, Access::write));
    add(all, Gathering<Gather::mirror, 0>::codelet("mirror", whole, Access::write));
    add(all, Gathering<Gather::add_scalar, 0>::codelet("add-scalar", scalar, Access::read_write));
    add(all, {.name = "fail",
              .ports = {{"y", Access::write}},
              .implementations = {{DeviceKind::cpu, prepare<FailingKernel>}}});
    add(all,
        {.name = "guess",
         .ports = {{"y", Access::write}},
         .implementations = {{DeviceKind::cpu, prepare<TellingKernel>},
                             {DeviceKind::cpu, prepare<TellingKernel>, "rough", 1e-4, 0.5},
                             {DeviceKind::cpu, prepare<TellingKernel>, "roughest", 1e-2, 0.25}}});
    Codelet from = all.at("guess");
    from.name = "guess-from";
    from.ports.push_back({"x"});
    add(all, from);
    return all;
  }();
  return extended;
}

Graph graph_of(const std::string& text) {
  return check_graph(
      std::make_shared<GraphFile>("test.txtpb", text + "\nformat_version: 1", FileFormat::text),
      catalog());
}

Problem problem_of(const std::string& text, const std::vector<std::string>& assignments) {
  return make_problem(graph_of(text), catalog(), {.assignments = assignments});
}

std::string task(const std::string& codelet, const std::string& bind, const std::string& rest) {
  std::string text = fmt::format("steps {{ task {{ codelet: '{}'", codelet);
  std::istringstream words(bind);
  for (std::string word; words >> word;) text += fmt::format(" bind: '{}'", word);
  return fmt::format("{} {} }} }}\n", text, rest);
}

std::string vectors(std::int64_t size, const std::string& names) {
  std::string text = fmt::format("dimensions {{ name: 'n' size: '{}' }}", size);
  std::istringstream words(names);
  for (std::string word; words >> word;)
    text += fmt::format(" buffers {{ name: '{}' dimensions: 'n' }}", word);
  return text + "\n";
}

int buffer_named(const Problem& problem, const std::string& name) {
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer)
    if (problem.buffers[buffer].name == name) return buffer;
  throw std::out_of_range("no buffer " + name);
}

std::vector<double> values_of(const HostView& view) {
  std::vector<double> values;
  view.visit([&](const auto* data) {
    for (std::int64_t row = 0; row < view.layout.rows; ++row)
      for (std::int64_t point = 0; point < view.layout.points; ++point)
        values.push_back(data[view.layout.index(row, point)]);
  });
  return values;
}

void assign(const HostView& view, const std::vector<double>& values) {
  auto next = values.begin();
  view.visit([&](auto* data) {
    for (std::int64_t row = 0; row < view.layout.rows; ++row)
      for (std::int64_t point = 0; point < view.layout.points; ++point)
        std::copy_n(next++, 1, data + view.layout.index(row, point));
  });
}

void add_card(Platform& platform, const std::string& name, std::int64_t bytes) {
  DeviceInfo info = detect_platform({.names = {"cpu"}, .threads = 1}).devices.front();
  info.name = name;
  info.own_memory = true;
  info.memory_bytes = bytes;
  platform.attach(info, {.latency = 15e-6, .rate_in = 1e10, .rate_out = 1e10});
}

Platform platform_with_card(std::int64_t bytes) {
  Platform platform = detect_platform({.names = {"cpu"}});
  platform.devices.resize(1);
  platform.devices.front().takes_tasks = false;
  add_card(platform, "card", bytes);
  return platform;
}

Platform shipped(const std::string& platform) { return open_platform(platform, catalog()); }

Problem cloudsc(const std::vector<std::string>& assignments, Precision precision) {
  return make_problem(check_graph(GraphFile::open("cloudsc"), catalog()), catalog(),
                      {assignments, precision});
}

Problem generated(const DagRecipe& recipe, const Platform& platform) {
  const auto file = std::make_shared<GraphFile>(
      recipe.shape, generate(recipe, platform).graph(FileFormat::binary), FileFormat::binary);
  return make_problem(check_graph(file, catalog()), catalog(), {});
}

const Policy* policy(const std::string& name) { return &find_policy(builtin_policies(), name); }

Decision decided(const Problem& problem, const Platform& platform, const PlanningOptions& options) {
  return decide(problem, catalog(), platform, options);
}

std::vector<std::unique_ptr<Device>> open_all(const Platform& platform) {
  std::vector<std::unique_ptr<Device>> devices;
  devices.reserve(platform.devices.size());
  for (const DeviceInfo& info : platform.devices)
    devices.push_back(info.own_memory && info.kind == DeviceKind::cpu ? std::make_unique<Card>(info)
                                                                      : open_device(info));
  return devices;
}

const std::string& why_no_gpu() {
  static const std::string why = detect_platform({}).why_no_gpu;
  return why;
}

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "taskrun-test-XXXXXX";
  path_ = mkdtemp(name.data());
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string ScratchFolder::write(const std::string& name, const std::string& content) {
  std::filesystem::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name) << content;
  return path_ / name;
}

void EveryDevice::SetUp() {
  if (std::get<0>(GetParam()) == std::string("cuda") && !why_no_gpu().empty())
    GTEST_SKIP() << "no GPU: " << why_no_gpu();
}

JobOptions EveryDevice::options() {
  return {.settings = {.precision = std::get<1>(GetParam())},
          .devices = {.names = {std::get<0>(GetParam())}}};
}

Ran::Ran(const Graph& graph, const JobOptions& options)
    : job(graph, catalog(), options), started(job) {
  started.execution.fill_standard_case();
  report = started.execution.run();
}

std::vector<double> Ran::operator[](const std::string& buffer) {
  return values_of(started.execution.read(buffer_named(job.problem, buffer)));
}

}  // namespace taskrun::test
