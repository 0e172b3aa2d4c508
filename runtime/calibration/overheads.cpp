#include <cmath>
#include <cstring>
#include <future>
#include <thread>

#include "runtime/calibration/testbed.hpp"

namespace taskrun {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view basic_graph = R"(
parameters { name: "size" type: INTEGER default: "1" }
parameters { name: "flops" default: "1" }
dimensions { name: "point" size: "size" }
dimensions { name: "item" size: "262144" }
buffers { name: "x" dimensions: "point" }
buffers { name: "y" }
buffers { name: "z" dimensions: "item" }
buffers { name: "scalar" }
steps { task { codelet: "fill" bind: "y=x" set: "value=1" } }
steps { task { codelet: "fill" } }
steps { task { codelet: "axpy" } }
steps { task { codelet: "synthetic" bind: "y=z" } }
steps { task { codelet: "fill" bind: "y=scalar" } }
format_version: 1)";
// Unlike a copy, axpy moves no more than it declares: a CPU reads each line before it writes it.
enum BasicTask { axpy = 2, arithmetic, empty };

// The meter of a CPU covers all of them.
void measure_idle_power(Testbed& testbed) {
  const std::optional<double> watts =
      watts_under(*testbed.meter, [] { std::this_thread::sleep_for(20ms); });
  if (!watts) {
    testbed.meter = nullptr;
    return;
  }
  testbed.metered_idle_watts = *watts;
  DeviceInfo& device = testbed.device();
  double others = 0;
  for (const DeviceInfo& other : testbed.platform.devices)
    if (!other.own_memory && !device.own_memory) others += other.idle_watts;
  const double idle = device.own_memory ? *watts : *watts * device.idle_watts / others;
  device.busy_watts += idle - device.idle_watts;
  device.idle_watts = idle;
}

void measure_rates(const Testbed& testbed, const Catalog& catalog) {
  DeviceInfo& device = testbed.device();
  const double elements =
      std::min(testbed.room_bytes(), std::max(1e9, 8.0 * static_cast<double>(device.cache_bytes))) /
      2 / sizeof(double);
  const Graph graph = check_graph(
      std::make_shared<GraphFile>("calibration", std::string(basic_graph), FileFormat::text),
      catalog);
  Probe probe(make_problem(graph, catalog,
                           {{fmt::format("size={:.0f}", elements),
                             fmt::format("flops={}", device.flops * 2e-3)}}),
              testbed.platform, testbed.engine, testbed.index, 0, {}, [](Execution&) {});
  const auto blocks = [&](int task) { return probe.tiling(task).all().size(); };
  const auto rate = [&](int task, double Cost::*amount) {
    const Cost& cost = probe.problem().tasks[task].cost;
    return cost.*amount * (1 + (device.saturation - 1) / cost.parallelism) /
           probe.seconds(task, blocks(task));
  };
  const double bandwidth = rate(axpy, &Cost::bytes);
  const double flops = rate(arithmetic, &Cost::flops);
  device.launch_seconds = probe.seconds(empty, 1);
  const double brief_share =
      std::min(100e-6 * bandwidth / probe.problem().tasks[axpy].cost.bytes, 1.0);
  const auto few_blocks =
      static_cast<std::int64_t>(std::ceil(brief_share * static_cast<double>(blocks(axpy))));
  device.wake_seconds =
      std::max(probe.waking_seconds(axpy, few_blocks) - device.segment_seconds, 0.0);
  device.bandwidth = bandwidth;
  device.flops = flops;
  if (testbed.meter == nullptr) return;
  if (const std::optional<double> watts = probe.watts(axpy, blocks(axpy), *testbed.meter))
    device.busy_watts = device.idle_watts + std::max(*watts - testbed.metered_idle_watts, 1.0);
}

void measure_starpu(const Testbed& testbed) {
  constexpr int chain = 200;
  Engine& engine = testbed.engine;
  const Engine::Claims in_order{{Engine::make_token()}};
  const Engine::Awake awake(engine);
  testbed.device().segment_seconds =
      median_seconds(7,
                     [&] {
                       for (int task = 0; task < chain; ++task)
                         engine.submit(testbed.index, in_order, [](int, Stream) {});
                       engine.wait_for_all();
                     }) /
      chain;
  Engine::release(in_order.tokens[0]);
}

// Parts in pinned host memory and on the card, which StarPU copies as it does in a run.
class Parcels {
 public:
  static constexpr int count = 32;

  Parcels(const Testbed& testbed, std::int64_t bytes_each)
      : engine_(testbed.engine),
        card_index_(testbed.index),
        host_(engine_.device(host_memory).allocate(count * bytes_each)),
        card_(engine_.device(card_index_).allocate(count * bytes_each)) {
    engine_.host_cpu().parallel_for(count, [&](auto first, auto end) {
      std::fill_n(host_.get() + first * bytes_each, (end - first) * bytes_each, std::byte{1});
    });
    pinning_ = engine_.device(card_index_).pin(host_.get(), count * bytes_each);
    std::vector<std::byte*> addresses(testbed.platform.devices.size());
    for (int part = 0; part < count; ++part) {
      addresses[host_memory] = host_.get() + part * bytes_each;
      addresses[card_index_] = card_.get() + part * bytes_each;
      claims_.data.push_back(
          {engine_.make_handle(host_memory, addresses, bytes_each), Access::read_write});
    }
  }
  ~Parcels() {
    for (const Engine::Use& use : claims_.data) Engine::release(use.handle);
  }
  Parcels(const Parcels&) = delete;
  Parcels& operator=(const Parcels&) = delete;

  // Taking them to write voids the copy on the other side.
  void send(Direction direction) {
    engine_.submit_to_memory(direction == inward ? card_index_ : host_memory, claims_);
  }

 private:
  Engine& engine_;
  int card_index_;
  Memory host_, card_;
  std::shared_ptr<void> pinning_;
  Engine::Claims claims_;
};

// The first goes in this direction, and the second, if any, in the other at the same time.
double exchange(Engine& engine, Direction direction, Parcels& first, Parcels* second) {
  return seconds_of([&] {
    first.send(direction);
    if (second != nullptr) second->send(direction == inward ? outward : inward);
    engine.wait_for_all();
  });
}

// What host memory gives while the CPU copies within it and the link is busy both ways.
double measure_host_bandwidth(const Testbed& testbed, Parcels& first, Parcels& second,
                              double parcel_bytes) {
  CpuDevice& cpu = testbed.engine.host_cpu();
  const int threads = std::max(cpu.info().threads - 1, 1);  // the GPU's worker needs a core
  const auto piece = static_cast<std::int64_t>(std::min(testbed.room_bytes() / 2 / threads, 128e6));
  const Memory memory = cpu.allocate(2 * piece * threads);
  cpu.parallel_for(2 * std::int64_t{threads}, [&](auto from, auto end) {
    std::fill_n(memory.get() + from * piece, (end - from) * piece, std::byte{1});
  });
  std::atomic<bool> is_over = false;
  std::atomic<std::int64_t> copied = 0;
  const std::future<void> copying = std::async(std::launch::async, [&] {
    cpu.parallel_for(threads, [&](auto thread, auto) {
      for (; !is_over; copied += 2 * piece)
        std::memcpy(memory.get() + 2 * thread * piece, memory.get() + (2 * thread + 1) * piece,
                    piece);
    });
  });
  const double bandwidth = median_of(3, [&] {
    constexpr int rounds = 4;
    const std::int64_t before = copied;
    const double seconds = seconds_of([&] {
      for (int round = 0; round < 2 * rounds; ++round)
        exchange(testbed.engine, round % 2 == 0 ? inward : outward, first, &second);
    });
    return (static_cast<double>(copied - before) + 4 * rounds * parcel_bytes) / seconds;
  });
  is_over = true;
  return bandwidth;
}

void measure_link(const Testbed& testbed) {
  Engine& engine = testbed.engine;
  const Engine::Awake awake(engine);
  const auto time = [&](Direction direction, Parcels& first, Parcels* second = nullptr) {
    return median_of(5, [&] {
      exchange(engine, direction == inward ? outward : inward, first, second);
      return exchange(engine, direction, first, second);
    });
  };
  const auto bytes_each =
      static_cast<std::int64_t>(std::min(testbed.room_bytes() / 4 / Parcels::count, 32e6));
  const auto bytes = static_cast<double>(bytes_each * Parcels::count);
  Parcels small(testbed, 4096), large(testbed, bytes_each), opposite(testbed, bytes_each);

  Link& link = testbed.platform.links[testbed.device().link];
  const double waiting = (time(inward, small) + time(outward, small)) / 2;
  const double in = time(inward, large);
  const double out = time(outward, large);
  link.latency = waiting / Parcels::count;
  link.rate_in = bytes / std::max(in - waiting, in / 2);
  link.rate_out = bytes / std::max(out - waiting, out / 2);
  link.duplex_slowdown = std::clamp(
      1 + (time(inward, large, &opposite) - std::max(in, out)) / std::min(in, out), 1.0, 2.0);
  link.host_bandwidth = measure_host_bandwidth(testbed, large, opposite, bytes);
  if (testbed.meter == nullptr) return;
  const std::optional<double> watts = watts_under(*testbed.meter, [&] {
    exchange(engine, outward, large, nullptr);
    exchange(engine, inward, large, nullptr);
  });
  if (watts)
    link.joules_per_byte =
        std::max(*watts - testbed.metered_idle_watts, 0.0) * (in + out) / (2 * bytes);
}

}  // namespace

void measure_overheads(Testbed& testbed, const Catalog& catalog) {
  measure_starpu(testbed);
  if (testbed.meter != nullptr) measure_idle_power(testbed);
  if (testbed.device().link >= 0) measure_link(testbed);
  measure_rates(testbed, catalog);
}

}  // namespace taskrun
