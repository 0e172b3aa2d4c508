// The kernels that a plan needs on an FPGA, and how they are connected: what an xclbin holds.
#pragma once

#include <map>
#include <memory>

#include "graphs/circuit.hpp"

namespace taskrun {

struct Design {
  // From an output of one kernel to an input of a later one. It carries that input's rows.
  struct Link {
    int from, output;
    int to, input;
    int depth;  // words
  };

  struct Argument {
    enum class Kind { table, loaded, stored, addressed, offset, launch, stream_in, stream_out };

    Kind kind;
    int index;  // of the table, the port, the number of the launch or the link
    std::string name;

    [[nodiscard]] bool is_buffer() const { return kind <= Kind::addressed; }
    [[nodiscard]] bool is_stream() const { return kind >= Kind::stream_in; }
  };

  // Tasks that are wired alike share one.
  struct Kernel {
    std::string name;  // it ends in a fingerprint of the wiring
    std::shared_ptr<const Circuit> circuit;
    Build build;
    std::vector<Tap> inputs, outputs;
    std::vector<Argument> arguments{};
    std::vector<int> banks{};  // by port; Tap::on_chip if it stays out of memory
    int table_bank = 0;

    [[nodiscard]] int bank_of(const Argument& argument) const {
      return argument.kind == Argument::Kind::table ? table_bank : banks[argument.index];
    }
  };

  // Linked kernels run together, as a group.
  struct Role {
    int kernel;
    int group;
  };

  // Of a kernel's arguments, one that a buffer is bound to.
  struct Anchor {
    int kernel, argument;
  };

  std::vector<Kernel> kernels;
  std::vector<Link> links;
  std::vector<std::vector<int>> groups;  // their tasks, in order
  std::map<int, Role> roles;             // by task
  std::map<int, Anchor> anchors;  // by buffer, if a kernel moves it or one in its bank's class
};

}  // namespace taskrun
