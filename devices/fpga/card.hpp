// What the FPGA device needs of a card. XRT drives a real one, and taskrun simulates another.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>

#include "graphs/design.hpp"
#include "graphs/platform.hpp"

namespace taskrun {

// The device adds the names of the card and of the task.
struct CardFault : std::runtime_error {
  static constexpr int no_kernel = -1;

  explicit CardFault(const std::string& cause, int kernel = no_kernel)
      : std::runtime_error(cause), kernel(kernel) {}

  int kernel;  // of the design
};

// All calls throw CardFault.
class Card {
 public:
  // Copies may come from any thread, while kernels run.
  class Buffer {
   public:
    virtual ~Buffer() = default;
    virtual void write(std::int64_t offset, const void* from, size_t bytes) = 0;
    virtual void read(std::int64_t offset, void* to, size_t bytes) = 0;
  };

  // Of an argument. A stream has neither.
  struct Value {
    Buffer* buffer = nullptr;
    std::int64_t number = 0;
  };

  struct Start {
    int kernel;
    std::vector<Value> values;
  };

  virtual ~Card() = default;

  // It comes first, and the design must outlive the card's use.
  virtual void load(const Design& design) = 0;
  // As the card numbers them.
  [[nodiscard]] virtual int bank_of(Design::Anchor argument) const = 0;
  virtual std::unique_ptr<Buffer> allocate(int bank, std::int64_t bytes) = 0;
  // Starts all, and then waits for all. A time-out of 0 is none.
  virtual void run(std::span<const Start> group, double timeout_seconds) = 0;
};

std::unique_ptr<Card> open_simulated_card(const DeviceInfo& device);

}  // namespace taskrun
