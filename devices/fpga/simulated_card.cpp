// A card with a memory of its own, which runs the kernels' HLS source as C simulation.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "devices/fpga/card.hpp"
#include "devices/fpga/chip/movers.hpp"
#include "devices/fpga/dataflow.hpp"
#include "devices/fpga/testbench.hpp"
#include "graphs/blocks.hpp"
#include "graphs/quantities.hpp"

namespace taskrun {
namespace {

using Kind = Design::Argument::Kind;

class SimulatedBuffer : public Card::Buffer {
 public:
  // It starts full of NaN, so that a missing copy shows.
  SimulatedBuffer(std::int64_t bytes, std::int64_t& used_of_bank)
      : words_(divide_up(bytes, word_bytes)), used_of_bank_(used_of_bank += size()) {
    std::memset(words_.data(), 0xFF, size());
  }
  ~SimulatedBuffer() override { used_of_bank_ -= size(); }
  SimulatedBuffer(const SimulatedBuffer&) = delete;
  SimulatedBuffer& operator=(const SimulatedBuffer&) = delete;

  void write(std::int64_t offset, const void* from, size_t bytes) override {
    std::memcpy(at(offset, bytes), from, bytes);
  }
  void read(std::int64_t offset, void* to, size_t bytes) override {
    std::memcpy(to, at(offset, bytes), bytes);
  }

  std::byte* at(std::int64_t offset, size_t bytes) {
    if (offset < 0 || offset + static_cast<std::int64_t>(bytes) > size())
      throw CardFault("an address is outside of its buffer");
    return reinterpret_cast<std::byte*>(words_.data()) + offset;
  }

 private:
  [[nodiscard]] std::int64_t size() const { return std::ssize(words_) * word_bytes; }

  std::vector<chip::Word> words_;
  std::int64_t& used_of_bank_;
};

// One start of a kernel: its compute stage, and a mover for each bank and direction.
class Instance : public Testbench {
 public:
  Instance(const Design& design, const Card::Start& start, std::map<int, Dataflow::Fifo*>& links,
           Dataflow& dataflow)
      : Testbench(design.kernels[start.kernel]),
        kernel_(design.kernels[start.kernel]),
        ports_(kernel_.banks.size()),
        inputs_(kernel_.inputs.size()),
        stores_(kernel_.outputs.size()),
        outlets_(kernel_.outputs.size()) {
    if (start.values.size() != kernel_.arguments.size())
      throw CardFault("the kernel got the wrong number of arguments", start.kernel);
    std::array<std::int64_t, 4> numbers{};
    for (size_t index = 0; index < start.values.size(); ++index) {
      const Design::Argument& argument = kernel_.arguments[index];
      const Card::Value value = start.values[index];
      auto* const buffer = static_cast<SimulatedBuffer*>(value.buffer);
      if (argument.kind == Kind::table) {
        addresses.push_back(buffer->at(0, 0));
      } else if (argument.is_buffer()) {
        ports_[argument.index].buffer = buffer;
      } else if (argument.kind == Kind::offset) {
        ports_[argument.index].offset = value.number;
      } else if (argument.kind == Kind::launch) {
        numbers[argument.index] = value.number;
      } else {
        const Design::Link& link = design.links[argument.index];
        Dataflow::Fifo*& fifo = links[argument.index];
        if (fifo == nullptr) fifo = &dataflow.add_fifo(link.depth);
        if (argument.kind == Kind::stream_in)
          inputs_[link.input] = fifo;
        else
          outlets_[link.output].push_back({fifo, design.kernels[link.to].inputs[link.input]});
      }
    }
    launch = {numbers[0], numbers[1], numbers[2], numbers[3]};
    for (size_t port = 0; port < kernel_.circuit->port_types.size(); ++port)
      addresses.push_back(ports_[port].buffer->at(0, 0) + ports_[port].offset);

    for (const int bank : add_fifos(kernel_.inputs, inputs_, dataflow))
      dataflow.add_process(start.kernel, [this, bank] { load(bank); });
    dataflow.add_process(start.kernel, [this] { kernel_.circuit->simulate(*this); });
    for (const int bank : add_fifos(kernel_.outputs, stores_, dataflow))
      dataflow.add_process(start.kernel, [this, bank] { store(bank); });
  }

  chip::Word take(int input) override { return inputs_[input]->read(); }

  void give(int output, int row, const chip::Word& word) override {
    if (stores_[output] != nullptr) stores_[output]->write(word);
    for (const Outlet& outlet : outlets_[output])
      if (outlet.tap.row_at(outlet.tap.step_of(row)) >= 0) outlet.fifo->write(word);
  }

 private:
  struct Port {
    SimulatedBuffer* buffer = nullptr;
    std::int64_t offset = 0;  // bytes
  };
  struct Outlet {
    Dataflow::Fifo* fifo;
    Tap tap;  // at its other end
  };

  // Gives the taps' banks.
  static std::set<int> add_fifos(const std::vector<Tap>& taps, std::vector<Dataflow::Fifo*>& fifos,
                                 Dataflow& dataflow) {
    std::set<int> banks;
    for (size_t index = 0; index < taps.size(); ++index) {
      if (taps[index].bank == Tap::on_chip) continue;
      fifos[index] = &dataflow.add_fifo(mover_depth);
      banks.insert(taps[index].bank);
    }
    return banks;
  }

  chip::Word& word_at(const Tap& tap, std::int64_t word) {
    const Port& port = ports_[tap.port];
    return *reinterpret_cast<chip::Word*>(
        port.buffer->at(port.offset + word * word_bytes, word_bytes));
  }

  void load(int bank) {
    chip::move<chip::Mover::load>(*this, launch, bank, [this](int tap, std::int64_t word) {
      inputs_[tap]->write(chip::Word(word_at(input(tap), word)));
    });
  }

  void store(int bank) {
    chip::move<chip::Mover::store>(*this, launch, bank, [this](int tap, std::int64_t word) {
      word_at(output(tap), word) = stores_[tap]->read();
    });
  }

  const Design::Kernel& kernel_;
  std::vector<Port> ports_;
  std::vector<Dataflow::Fifo*> inputs_, stores_;  // by tap
  std::vector<std::vector<Outlet>> outlets_;      // the same
};

class SimulatedCard : public Card {
 public:
  // Any bank can hold all that the planner may use, which is little against a real card's.
  explicit SimulatedCard(const DeviceInfo& device)
      : banks_(device.fabric.banks), used_(banks_.size()), bank_bytes_(device.memory_bytes) {}

  void load(const Design& design) override { design_ = &design; }

  [[nodiscard]] int bank_of(Design::Anchor anchor) const override {
    const Design::Kernel& kernel = design_->kernels[anchor.kernel];
    return kernel.bank_of(kernel.arguments[anchor.argument]);
  }

  std::unique_ptr<Buffer> allocate(int bank, std::int64_t bytes) override {
    if (used_[bank] + bytes > bank_bytes_)
      throw CardFault(fmt::format("bank {} is full: it has {} left", banks_[bank],
                                  bytes_text(static_cast<double>(bank_bytes_ - used_[bank]))));
    return std::make_unique<SimulatedBuffer>(bytes, used_[bank]);
  }

  void run(std::span<const Start> group, double timeout_seconds) override {
    Dataflow dataflow;
    std::map<int, Dataflow::Fifo*> links;
    std::deque<Instance> instances;
    for (const Start& start : group) instances.emplace_back(*design_, start, links, dataflow);
    dataflow.run(timeout_seconds);
  }

 private:
  const Design* design_ = nullptr;
  std::vector<std::string> banks_;
  std::vector<std::int64_t> used_;  // by bank
  std::int64_t bank_bytes_;
};

}  // namespace

std::unique_ptr<Card> open_simulated_card(const DeviceInfo& device) {
  return std::make_unique<SimulatedCard>(device);
}

}  // namespace taskrun
