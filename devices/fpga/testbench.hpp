// The site of a kernel in C simulation. The simulated card supplies the streams.
#pragma once

#include <vector>

#include "devices/fpga/chip/word.hpp"
#include "graphs/design.hpp"

namespace taskrun {

class Testbench {
 public:
  template <class T>
  struct Array : std::vector<T> {
    void fit(int size) { this->resize(size); }
  };
  template <class T>
  using ByColumn = Array<T>;
  template <class T>
  using Store = Array<T>;

  explicit Testbench(const Design::Kernel& kernel) : kernel_(kernel) {}
  virtual ~Testbench() = default;

  // Of the arrays that the places may need, where a pattern needs no more than this.
  static constexpr int at_most(int arrays) { return arrays; }
  [[nodiscard]] Build build() const { return kernel_.build; }
  [[nodiscard]] const Tap& input(int index) const { return kernel_.inputs[index]; }
  [[nodiscard]] const Tap& output(int index) const { return kernel_.outputs[index]; }
  [[nodiscard]] int place(int index) const { return kernel_.circuit->places[index]; }

  virtual chip::Word take(int input) = 0;
  virtual void give(int output, int row, const chip::Word& word) = 0;

  chip::Launch launch{};
  std::vector<void*> addresses;  // of the tables, and then of an addressing kernel's ports

 private:
  const Design::Kernel& kernel_;
};

}  // namespace taskrun
