// What a codelet's FPGA kernel moves and computes in one call.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "graphs/wiring.hpp"

namespace taskrun {

class Device;
class Testbench;

using Table = std::vector<std::byte>;

struct Circuit {
  // The first three stream their taps, and can be joined. An addressing kernel goes to memory
  // itself.
  enum class Form { points, levels, profiles, addressing };

  Form form;
  std::string source;   // a shipped header, or the path of a user's file
  std::string pattern;  // the type whose `run` is the kernel
  void (*simulate)(Testbench&);
  std::string obstacle{};  // why it cannot be a kernel after all

  Build build{.levels = 0,
              .steps = 1,
              .span = 0,
              .latency = 0,
              .copies = 1,
              .store = 0,
              .inputs = 0,
              .outputs = 0,
              .places = 0};
  std::vector<Tap> inputs{}, outputs{};
  std::vector<int> places{};  // numbers that only the pattern understands

  // The types of its tables' entries, and then of an addressing kernel's ports. A port without one
  // is left alone.
  std::vector<std::string> table_types{}, port_types{};
  std::function<std::vector<Table>(Device&)> tables{};

  // Of the whole task.
  double points = 1;  // along the split dimension
  double cycles = 0;  // of one full pipeline
  double operations = 0;
  std::vector<double> port_bytes{};  // that an addressing kernel moves
  double table_bytes = 0;            // the same

  [[nodiscard]] bool streams() const { return form != Form::addressing; }
  // Equal for circuits that one kernel can run.
  [[nodiscard]] std::string wiring() const;
};

}  // namespace taskrun
