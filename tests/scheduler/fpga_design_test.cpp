// The kernels, streams and banks of plans for an FPGA, and the model of their time.
#include <random>
#include <set>

#include "devices/fpga/chip/movers.hpp"
#include "devices/fpga/columns_circuit.hpp"
#include "scheduler/fpga/designer.hpp"
#include "tests/support/scalar_columns.hpp"
#include "tests/support/support.hpp"

namespace taskrun::test {
namespace {

using testing::HasSubstr;

Problem shipped_problem(const std::string& name, const std::vector<std::string>& assignments) {
  return make_problem(check_graph(GraphFile::open(name), catalog()), catalog(), {assignments});
}

Decision on_card(const Problem& problem, const PlanningOptions& options = {{.tiles = 1}}) {
  return decided(problem, detect_platform({.names = {"fpga"}}), options);
}

const Design& design_of(const Decision& decision) { return decision.plan.designs.begin()->second; }

TEST(PipelineModel, GivesThePapersRatesForItsPort) {
  constexpr int cells = 138;
  constexpr double columns = 1 << 24;
  const auto rate = [&](const std::string& platform, Precision precision, double hertz = 0) {
    DeviceInfo card = shipped(platform).devices.back();
    card.launch_seconds = 0;
    if (hertz > 0) card.fabric.clock_hertz = hertz;
    Circuit port{.form = Circuit::Form::levels,
                 .source = "",
                 .pattern = "",
                 .simulate = nullptr,
                 .points = columns,
                 .cycles = cells * columns};
    for (int value = 0; value < 72; ++value)
      port.inputs.push_back(
          {value, 0, element_of(ElementType::real, precision), cells, 0, cells, 0, 0});
    return columns / lone_work(port, card, {precision}).estimate.seconds;
  };
  EXPECT_NEAR(rate("max5", Precision::float64), 566'123, 1);
  EXPECT_NEAR(rate("max5", Precision::float32), 1'132'246, 1);
  EXPECT_NEAR(rate("u280", Precision::float32), 5'797'101, 1);
  EXPECT_NEAR(rate("max5", Precision::float64, 78.125e6), 566'123, 1) << "where it saturates";
  EXPECT_NEAR(rate("max5", Precision::float64, 39.0625e6), 283'062, 1);
}

TEST(PipelineModel, GivesThePapersPowersWithinATenth) {
  const auto watts = [](Precision precision, double columns_in_a_second) {
    const DeviceInfo card = shipped("max5").devices.back();
    const Circuit port{.form = Circuit::Form::addressing,
                       .source = "",
                       .pattern = "",
                       .simulate = nullptr,
                       .cycles = card.fabric.clock_hertz,
                       .operations = 124'823 * columns_in_a_second};
    return lone_work(port, card, {precision}).estimate.joules;
  };
  for (const auto& [rate, measured] : {std::pair(289e3, 28.6), {531e3, 43.8}, {1070e3, 77.2}})
    EXPECT_NEAR(watts(Precision::float64, rate), measured, measured / 10);
  for (const auto& [rate, measured] :
       {std::pair(1070e3, 27.6), {2140e3, 48.2}, {3228e3, 70.8}, {4778e3, 94.3}})
    EXPECT_NEAR(watts(Precision::float32, rate), measured, measured / 10);
}

TEST(PipelineModel, CountsTheWordsThatTheMoversMove) {
  struct Site : Testbench {
    using Testbench::Testbench;
    chip::Word take(int) override { return {}; }
    void give(int, int, const chip::Word&) override {}
  };
  const Decision decision =
      on_card(shipped_problem("physics", {"columns=1000", "levels=30", "steps=3"}));
  const Design& design = design_of(decision);
  const DeviceInfo& card = decision.platform.devices.back();
  for (int group = 0; group < std::ssize(design.groups); ++group) {
    std::array<double, 3> bytes{};
    for (const int task : design.groups[group]) {
      const Site site(design.kernels[design.roles.at(task).kernel]);
      for (int bank = 0; bank < 3; ++bank) {
        const auto count = [&](int, std::int64_t) { bytes[bank] += word_bytes; };
        chip::move<chip::Mover::load>(site, {0, 2, 512, 1000}, bank, count);
        chip::move<chip::Mover::store>(site, {0, 2, 512, 1000}, bank, count);
      }
    }
    const PipelineWork work =
        group_work(decision.problem, design, group, card, {Precision::float64});
    EXPECT_EQ(work.dram_bytes, bytes[0] + bytes[1] + bytes[2]);
    EXPECT_DOUBLE_EQ(work.dram_seconds, *std::max_element(bytes.begin(), bytes.end()) / 15e9);
  }
}

TEST(Design, TheTemporariesOfChainsStayOnTheChip) {
  for (const auto& [graph, options] :
       {std::pair<std::string, PlanningOptions>("cloudsc", {.fuse = false}), {"radiation", {}}}) {
    const Decision decision = on_card(shipped_problem(graph, {}), options);
    ASSERT_EQ(decision.plan.chains.size(), 1U) << graph;
    EXPECT_FALSE(decision.plan.chains.front().rooms.empty());
    EXPECT_EQ(decision.plan.chains.front().block_bytes, 0) << graph;
    EXPECT_EQ(design_of(decision).groups.size(), 1U) << graph;
    EXPECT_FALSE(design_of(decision).anchors.contains(rooms_anchor)) << graph;
  }
}

TEST(Design, OneXclbinServesAnyNumberOfColumns) {
  const auto kernels = [](const std::vector<std::string>& assignments) {
    return names_of(design_of(on_card(shipped_problem("cloudsc", assignments), {})).kernels);
  };
  EXPECT_EQ(kernels({"columns=10"}), kernels({"columns=200000", "steps=7", "dt=100"}));
  EXPECT_NE(kernels({"columns=10"}), kernels({"columns=10", "levels=60"}));
  for (const char* const card : {"u280", "max5"})
    EXPECT_EQ(
        names_of(
            design_of(decided(shipped_problem("cloudsc", {"columns=100"}), shipped(card))).kernels),
        kernels({"columns=10"}))
        << card;
}

TEST(Design, OneXclbinServesAnyNumberOfStepsOnAnyCard) {
  const auto kernels = [](const std::string& steps, const Platform& platform) {
    const Decision decision = decided(shipped_problem("physics", {"levels=20", steps}), platform);
    const std::vector<std::string> names = names_of(design_of(decision).kernels);
    return std::set(names.begin(), names.end());
  };
  Platform card = detect_platform({.names = {"fpga"}});
  const std::set<std::string> usual = kernels("steps=8", card);
  for (const char* const steps : {"steps=1", "steps=9", "steps=48", "steps=1003"})
    EXPECT_EQ(kernels(steps, card), usual) << steps;
  EXPECT_EQ(kernels("steps=8", shipped("u280")), usual);
  card.devices.back().fabric.pipelines = 8;
  EXPECT_EQ(kernels("steps=8", card), usual);
}

// Bodies with every kind of access. Their arithmetic is exact enough to compare bits.
struct TestBody {
  static constexpr int slices = 1;
  template <class Real>
  struct Constants {};
  template <class V>
  struct Carry {
    V sum;
  };
  template <class C, class V, class Cell>
  static void begin(const C&, Carry<V>& carry, const Cell&) {
    carry.sum = 0;
  }
  template <class C, class V, class Cell>
  static void end(const C&, Carry<V>&, const Cell&) {}
};

struct Blend : TestBody {
  enum { x, y, fields };
  template <class C, class V, class Cell>
  static void level(const C&, Carry<V>&, const Cell& cell) {
    cell.set_layer(y, 0.5 * (cell.layer(x) - cell.layer_below(x)));
  }
};

struct Integrate : TestBody {
  enum { x, flux, total, fields };
  template <class C, class V, class Cell>
  static void level(const C&, Carry<V>& carry, const Cell& cell) {
    cell.set_upper(flux, carry.sum);
    carry.sum += 0.25 * cell.layer(x);
  }
  template <class C, class V, class Cell>
  static void end(const C&, Carry<V>& carry, const Cell& cell) {
    cell.set_lower(flux, carry.sum);
    cell.set_column(total, carry.sum + cell.column(total));
  }
};

struct Diverge : TestBody {
  enum { y, flux, total, fields };
  template <class C, class V, class Cell>
  static void level(const C&, Carry<V>&, const Cell& cell) {
    const V change =
        cell.lower(flux) - cell.upper(flux) + 0.125 * (cell.surface(flux) - cell.column(total));
    if (any(change > 0)) cell.set_layer(y, 0.5 * cell.layer(y) + change);
  }
};

template <class Body>
struct ScalarKernel : Kernel {
  explicit ScalarKernel(const KernelSetup& setup)
      : layouts(setup.layouts.begin(), setup.layouts.end()) {}

  void run(void* const* data, BlockRange blocks, Stream) const override {
    const auto width = static_cast<int>(layouts[0].width);
    ColumnSweep<Body, double> sweep{{},
                                    {},
                                    {},
                                    static_cast<int>(layouts[0].rows),
                                    width,
                                    0,
                                    static_cast<int>(blocks.size()) * width};
    for (int field = 0; field < Body::fields; ++field)
      sweep.field[field] =
          static_cast<double*>(data[field]) + blocks.first * layouts[field].block_elements();
    sweep_one_by_one(sweep);
  }

  std::vector<BlockLayout> layouts;
};

Port port_over(const std::string& name, Access access, const std::string& rows) {
  return {
      name, access,
      rows.empty() ? std::vector<std::string>{"column"} : std::vector<std::string>{rows, "column"}};
}

template <class Body>
Codelet codelet_of(const std::string& name, const std::vector<Port>& ports) {
  Signature signature;
  for (const Port& port : ports) signature.add(static_cast<int>(signature.ports.size()), port);
  return {.name = name,
          .ports = ports,
          .implementations = {{DeviceKind::cpu,
                               [](const KernelSetup& setup) {
                                 return std::make_unique<ScalarKernel<Body>>(setup);
                               }},
                              on_fpga([signature](auto, const CircuitCall& call) {
                                return columns_circuit<Body, double>("", signature, call, {});
                              })}};
}

const Catalog& catalog_with_bodies() {
  static const Catalog all = [] {
    Catalog more = catalog();
    add(more, codelet_of<Blend>("blend", {port_over("x", Access::read, "level"),
                                          port_over("y", Access::write, "level")}));
    add(more, codelet_of<Integrate>("integrate", {port_over("x", Access::read, "level"),
                                                  port_over("flux", Access::write, "half_level"),
                                                  port_over("total", Access::read_write, "")}));
    add(more, codelet_of<Diverge>("diverge", {port_over("y", Access::read_write, "level"),
                                              port_over("flux", Access::read, "half_level"),
                                              port_over("total", Access::read, "")}));
    return more;
  }();
  return all;
}

// Three buffers of each shape. The first of each is an input, and the others start as its copies.
std::string random_graph(std::mt19937& random) {
  const auto below = [&](int count) { return static_cast<int>(random() % count); };
  const int levels = std::array{1, 2, 5, 40}[below(4)];
  std::string text = fmt::format(
      "dimensions [{{ name: 'level' size: '{}' }}, {{ name: 'half_level' size: '{}' }}, {{ name: "
      "'column' size: '{}' }}]\n",
      levels, levels + 1, std::array{1, 50, 700, 1300}[below(4)]);
  for (const auto& [shape, rows] :
       {std::pair('a', "'level', "), {'f', "'half_level', "}, {'c', ""}}) {
    for (int index = 0; index < 3; ++index) {
      text +=
          fmt::format("buffers {{ name: '{}{}' dimensions: [{}'column'] }}\n", shape, index, rows);
      if (below(3) == 0 || (shape == 'a' && index == 2))
        text += fmt::format("outputs: '{}{}'\n", shape, index);
      text += index == 0 ? fmt::format("inputs: '{}0'\n", shape)
                         : task("copy", fmt::format("x={0}0 y={0}{1}", shape, index));
    }
  }
  const auto some_tasks = [&] {
    std::string tasks;
    for (int count = 1 + below(7); count > 0; --count) {
      const char shape = "aafc"[below(4)];
      const int x = below(3), other = (x + 1 + below(2)) % 3, flux = below(3), total = below(3);
      tasks += std::array{
          task("fill", fmt::format("y={}{}", shape, x), fmt::format("set: 'value={}'", count)),
          task("copy", fmt::format("x={0}{1} y={0}{2}", shape, x, flux)),
          task("axpy", fmt::format("x={0}{1} y={0}{2}", shape, x, flux), "set: 'alpha=-0.5'"),
          task("blend", fmt::format("x=a{} y=a{}", x, other)),
          task("integrate", fmt::format("x=a{} flux=f{} total=c{}", x, flux, total)),
          task("diverge", fmt::format("y=a{} flux=f{} total=c{}", x, flux, total))}[below(6)];
    }
    return tasks;
  };
  text += some_tasks();
  if (below(2) == 0)
    text += fmt::format("steps {{ loop {{ count: '3' {} {} }} }}",
                        below(2) == 0 ? "rotate { buffers: ['a1', 'a2'] }" : "", some_tasks());
  return text + some_tasks() + "format_version: 1";
}

TEST(RandomGraphs, StreamsOnAnFpgaGiveTheBitsOfTheCpu) {
  const char* const asked = std::getenv("TASKRUN_RANDOM_GRAPHS");
  const int graphs = asked != nullptr ? std::atoi(asked) : 150;
  size_t links = 0;
  // It keeps StarPU running, as another job of a host would.
  const Engine bystander(open_all(detect_platform({.names = {"fpga"}})));
  for (int seed = 0; seed < graphs; ++seed) {
    std::mt19937 random(seed);
    const std::string text = random_graph(random);
    SCOPED_TRACE(fmt::format("seed {}\n{}", seed, text));
    const Graph graph = check_graph(
        std::make_shared<GraphFile>("test.txtpb", text, FileFormat::text), catalog_with_bodies());
    Platform platform = detect_platform({.names = {"cpu", "fpga"}});
    platform.devices.back().fabric.pipelines = 1 << random() % 4;
    const PlanningOptions options{
        {.block_width = std::int64_t{16} * static_cast<int>(1 + random() % 40),
         .tiles = static_cast<int>(1 + random() % 3)}};
    const auto outputs_on = [&](const std::string& device) {
      Platform chosen = platform;
      choose_devices({.names = {device}}, chosen);
      const Decision job = decide(make_problem(graph, catalog_with_bodies(), {}),
                                  catalog_with_bodies(), chosen, options);
      for (const auto& entry : job.plan.designs) links += entry.second.links.size();
      Engine engine(open_all(job.platform));
      Execution execution(job.problem, job.platform, job.plan, engine);
      std::vector<std::vector<double>> outputs;
      for (int buffer = 0; buffer < std::ssize(job.problem.buffers); ++buffer) {
        if (!job.problem.buffers[buffer].is_input) continue;
        const HostView view = execution.overwrite(buffer);
        std::vector<double> values(view.layout.rows * view.layout.points);
        for (size_t at = 0; at < values.size(); ++at)
          values[at] = std::sin(static_cast<double>(at + buffer));
        assign(view, values);
      }
      execution.run();
      for (int buffer = 0; buffer < std::ssize(job.problem.buffers); ++buffer)
        if (job.problem.buffers[buffer].is_output)
          outputs.push_back(values_of(execution.read(buffer)));
      return outputs;
    };
    ASSERT_TRUE(outputs_on("fpga") == outputs_on("cpu"));
  }
  EXPECT_GT(links, 2U * graphs);
}

template <int fault>
struct Faulty : TestBody {
  enum { x, y, fields };
  template <class C, class V, class Cell>
  static void level(const C&, Carry<V>&, const Cell& cell) {
    if constexpr (fault == 0) cell.set_layer(x, 1);
    if (fault == 1) cell.set_layer(y, 1);
    if (fault == 2 && !any(cell.layer(x) > 0)) return;
    cell.set_layer(y, fault == 3   ? cell.layer_below(y)
                      : fault == 4 ? cell.layer(y)
                      : fault == 5 ? cell.lower(x)
                                   : V(0));
  }
};

template <int fault>
std::string obstacle_of() {
  const std::vector<Extent> extents{{5, 100}, {5, 100}};
  const Codelet codelet = codelet_of<Faulty<fault>>(
      "faulty", {port_over("x", Access::read, "level"), port_over("y", Access::write, "level")});
  return codelet.implementations.back()
      .circuit({{{}, extents, Precision::float64}, {false, false}, true})
      .obstacle;
}

TEST(Spemcc, ABodyThatBreaksARuleGetsNoKernel) {
  EXPECT_THAT(obstacle_of<0>(), HasSubstr("writes 'x', which it may only read"));
  EXPECT_THAT(obstacle_of<1>(), HasSubstr("writes a value of 'y' twice"));
  EXPECT_THAT(obstacle_of<2>(), HasSubstr("leaves a value of 'y' unwritten"));
  EXPECT_THAT(obstacle_of<3>(), HasSubstr("writes 'y', and reads it in a cell below its own"));
  EXPECT_THAT(obstacle_of<4>(), HasSubstr("reads 'y' before it writes it"));
  EXPECT_THAT(obstacle_of<5>(), HasSubstr("reads 'x' outside of its shape"));
}

}  // namespace
}  // namespace taskrun::test
