// The simulated card gives a pattern its wiring at run time. Here the same wiring becomes
// constants.
#include <fmt/format.h>

#include <set>

#include "tools/vitis/project.hpp"

namespace taskrun {
namespace {

using Kind = Design::Argument::Kind;
using Lines = std::vector<std::string>;

std::string listed(const Lines& items) { return fmt::format("{}", fmt::join(items, ", ")); }

std::string indented(const Lines& lines, int spaces) {
  std::string text;
  for (const std::string& line : lines)
    text += std::string(line.starts_with('#') ? 0 : spaces, ' ') + line + "\n";
  return text;
}

std::string taps_function(const std::string& name, const std::vector<Tap>& taps) {
  if (taps.empty()) return fmt::format("  static Tap {}(int) {{ return {{}}; }}\n", name);
  Lines rows;
  for (const Tap& tap : taps)
    rows.push_back(
        fmt::format("{{{}, {}, Element::{}, {}, {}, {}, {}, {}}},", tap.port, tap.slot,
                    std::array{"float32", "float64", "int32"}[static_cast<size_t>(tap.element)],
                    tap.buffer_rows, tap.first_row, tap.rows, tap.first_step, tap.bank));
  return fmt::format(
      "  static Tap {}(int index) {{\n    constexpr Tap taps[] = {{\n{}    }};\n    return "
      "taps[index];\n  }}\n",
      name, indented(rows, 8));
}

// A function of the dataflow region.
struct Process {
  Lines parameters{"const Launch launch"};
  Lines arguments{"launch"};

  void take(const std::string& type, const std::string& name) {
    if (std::find(arguments.begin(), arguments.end(), name) != arguments.end()) return;
    parameters.push_back(type + " " + name);
    arguments.push_back(name);
  }
};

class Writer {
 public:
  Writer(const Design& design, int kernel)
      : design_(design), kernel_(design.kernels[kernel]), circuit_(*kernel_.circuit) {}

  std::string write(const std::string& body) && {
    Lines parameters;
    for (const Design::Argument& argument : kernel_.arguments) {
      parameters.push_back(type_of(argument) + " " + argument.name);
      add_interface(argument);
    }
    top_.emplace_back("const Launch launch{first_block, end_block, width, points};");
    circuit_.streams() ? add_dataflow() : add_call();
    return fmt::format(R"(// Written by taskrun export.
#include "devices/fpga/chip/vitis.hpp"
#include "{}"

namespace {{

using namespace taskrun;
using namespace taskrun::chip;
using Pattern = {};

{}
{}}}  // namespace

extern "C" void {}(
    {}) {{
{}}}
)",
                       body, circuit_.pattern, site(), functions_, kernel_.name,
                       fmt::join(parameters, ",\n    "), indented(top_, 2));
  }

 private:
  [[nodiscard]] std::string type_of(const Design::Argument& argument) const {
    if (argument.is_stream()) return "hls::stream<Packet>&";
    if (argument.kind == Kind::table)
      return fmt::format("const {}*", circuit_.table_types[argument.index]);
    if (argument.kind == Kind::addressed) return circuit_.port_types[argument.index] + "*";
    return argument.kind == Kind::loaded   ? "const Word*"
           : argument.kind == Kind::stored ? "Word*"
                                           : "std::int64_t";
  }

  [[nodiscard]] const std::string& name_of(Kind kind, int index) const {
    return std::find_if(kernel_.arguments.begin(), kernel_.arguments.end(),
                        [&](const Design::Argument& argument) {
                          return argument.kind == kind && argument.index == index;
                        })
        ->name;
  }

  // Each process has bundles of its own.
  void add_interface(const Design::Argument& argument) {
    if (argument.is_stream()) top_.push_back("#pragma HLS INTERFACE axis port=" + argument.name);
    if (!argument.is_buffer()) return;
    const int bank = kernel_.bank_of(argument);
    const std::string bundle =
        argument.kind == Kind::loaded   ? fmt::format("load_{} max_read_burst_length=64", bank)
        : argument.kind == Kind::stored ? fmt::format("store_{} max_write_burst_length=64", bank)
                                        : "memory_" + argument.name;
    top_.push_back(fmt::format("#pragma HLS INTERFACE m_axi port={} offset=slave bundle={}",
                               argument.name, bundle));
  }

  [[nodiscard]] std::string site() const {
    const Build& build = kernel_.build;
    return fmt::format(R"(struct Site : FixedSite<{2}, {5}, {8}, {3}> {{
  static constexpr Build build() {{ return {{{0}, {1}, {2}, {3}, {4}, {5}, {6}, {7}, {8}}}; }}
{9}{10}  static int place(int index) {{
    constexpr int places[] = {{{11}}};
    return places[index];
  }}
}};
)",
                       build.levels, build.steps, build.span, build.latency, build.copies,
                       build.store, build.inputs, build.outputs, build.places,
                       taps_function("input", kernel_.inputs),
                       taps_function("output", kernel_.outputs),
                       fmt::join(circuit_.places.empty() ? std::vector{0} : circuit_.places, ", "));
  }

  void add_call() {
    Lines arguments{"Site()", "launch"};
    for (const Design::Argument& argument : kernel_.arguments) {
      if (argument.kind == Kind::table) arguments.push_back(argument.name);
      if (argument.kind == Kind::addressed)
        arguments.push_back(fmt::format("{0} + {1} / std::int64_t{{sizeof *{0}}}", argument.name,
                                        name_of(Kind::offset, argument.index)));
    }
    top_.push_back(fmt::format("Pattern::run({});", listed(arguments)));
  }

  void add_process(const std::string& name, const Process& process, const std::string& body) {
    functions_ += fmt::format("void {}(\n    {}) {{\n{}}}\n\n", name,
                              fmt::join(process.parameters, ",\n    "), body);
    top_.push_back(fmt::format("{}({});", name, listed(process.arguments)));
  }

  void add_dataflow() {
    top_.insert(top_.end() - 1, "#pragma HLS DATAFLOW");
    const std::set<int> loaded = add_fifos("loaded", kernel_.inputs);
    const std::set<int> stored = add_fifos("stored", kernel_.outputs);
    for (const int bank : loaded) add_mover(Kind::loaded, bank);
    add_compute();
    for (const int bank : stored) add_mover(Kind::stored, bank);
  }

  // Gives the taps' banks.
  std::set<int> add_fifos(const std::string& name, const std::vector<Tap>& taps) {
    std::set<int> banks;
    for (size_t index = 0; index < taps.size(); ++index) {
      if (taps[index].bank == Tap::on_chip) continue;
      banks.insert(taps[index].bank);
      top_.push_back(fmt::format("hls::stream<Word> {}_{};", name, index));
      top_.push_back(
          fmt::format("#pragma HLS STREAM variable={}_{} depth={}", name, index, mover_depth));
    }
    return banks;
  }

  void add_mover(Kind kind, int bank) {
    const bool loads = kind == Kind::loaded;
    const std::vector<Tap>& taps = loads ? kernel_.inputs : kernel_.outputs;
    Process process;
    Lines cases;
    for (size_t index = 0; index < taps.size(); ++index) {
      if (taps[index].bank != bank) continue;
      const std::string fifo = fmt::format("{}_{}", loads ? "loaded" : "stored", index);
      const std::string& memory = name_of(kind, taps[index].port);
      const std::string& offset = name_of(Kind::offset, taps[index].port);
      process.take(loads ? "const Word*" : "Word*", memory);
      process.take("std::int64_t", offset);
      process.take("hls::stream<Word>&", fifo);
      const std::string word = fmt::format("{}[{} / word_bytes + word]", memory, offset);
      cases.push_back(fmt::format("if (tap == {}) {};", index,
                                  loads ? fmt::format("{}.write({})", fifo, word)
                                        : fmt::format("{} = {}.read()", word, fifo)));
    }
    const char* const mover = loads ? "load" : "store";
    add_process(
        fmt::format("{}_{}", mover, bank), process,
        fmt::format(
            "  move<Mover::{}>(Site(), launch, {}, [&](int tap, std::int64_t word) {{\n{}  }});\n",
            mover, bank, indented(cases, 4)));
  }

  void add_compute() {
    Process process;
    process.take("const Pattern::Constants*", name_of(Kind::table, 0));
    Lines takes, gives;
    for (size_t index = 0; index < kernel_.inputs.size(); ++index) {
      if (kernel_.inputs[index].bank == Tap::on_chip) continue;
      process.take("hls::stream<Word>&", fmt::format("loaded_{}", index));
      takes.push_back(fmt::format("if (tap == {0}) return loaded_{0}.read();", index));
    }
    for (size_t index = 0; index < kernel_.outputs.size(); ++index) {
      if (kernel_.outputs[index].bank == Tap::on_chip) continue;
      process.take("hls::stream<Word>&", fmt::format("stored_{}", index));
      gives.push_back(fmt::format("if (tap == {0}) stored_{0}.write(word);", index));
    }
    for (const Design::Argument& argument : kernel_.arguments) {
      if (!argument.is_stream()) continue;
      process.take(type_of(argument), argument.name);
      const Design::Link& link = design_.links[argument.index];
      const Tap& input = design_.kernels[link.to].inputs[link.input];
      if (argument.kind == Kind::stream_in)
        takes.push_back(
            fmt::format("if (tap == {}) return receive({});", link.input, argument.name));
      else
        gives.push_back(fmt::format("if (tap == {} && row >= {} && row < {}) send({}, word);",
                                    link.output, input.first_row, input.first_row + input.rows,
                                    argument.name));
    }
    add_process("compute", process,
                fmt::format(R"(  const auto take = [&](int tap) {{
{}    return Word{{}};
  }};
  const auto give = [&](int tap, int row, const Word& word) {{
{}  }};
  const Pattern::Constants constants = *{};
  Pattern::run(Site(), launch, constants, take, give);
)",
                            indented(takes, 4), indented(gives, 4), name_of(Kind::table, 0)));
  }

  const Design& design_;
  const Design::Kernel& kernel_;
  const Circuit& circuit_;
  std::string functions_;
  Lines top_;
};

}  // namespace

std::string kernel_source(const Design& design, int kernel, const std::string& body) {
  return Writer(design, kernel).write(body);
}

}  // namespace taskrun
