// Runs the processes of a dataflow region in turns, over FIFOs as deep as the hardware's. So its
// memory is bounded, and a design that would hang on a card is found to hang here. A thread is only
// a stack for a process that waits: one runs at a time.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <semaphore>
#include <thread>
#include <vector>

#include "devices/fpga/chip/word.hpp"

namespace taskrun {

class Dataflow {
 public:
  class Fifo {
   public:
    Fifo(Dataflow& dataflow, int depth) : dataflow_(dataflow), words_(depth) {}

    chip::Word read();
    void write(const chip::Word& word);

   private:
    friend class Dataflow;

    Dataflow& dataflow_;
    std::vector<chip::Word> words_;
    size_t first_ = 0, count_ = 0;
  };

  Fifo& add_fifo(int depth) { return fifos_.emplace_back(*this, depth); }
  // A fault names the process's kernel.
  void add_process(int kernel, std::function<void()> body);
  // Throws CardFault. A time-out of 0 is none.
  void run(double timeout_seconds);

 private:
  struct Process {
    int kernel;
    std::function<void()> body;
    std::binary_semaphore turn{0};
    const Fifo* awaited = nullptr;
    bool is_reading = false;
    bool has_begun = false;
    bool has_ended = false;

    [[nodiscard]] bool can_go_on() const;
  };

  void work(Process* process);
  void await(const Fifo& fifo, bool is_reading);
  Process* next();
  void fail(const std::string& cause, int kernel);

  std::deque<Fifo> fifos_;
  std::deque<Process> processes_;
  std::vector<std::jthread> threads_;
  std::binary_semaphore all_ended_{0};
  size_t current_ = 0;
  std::chrono::steady_clock::time_point deadline_{};
  std::exception_ptr failure_;
};

}  // namespace taskrun
