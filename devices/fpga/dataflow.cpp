#include "devices/fpga/dataflow.hpp"

#include <algorithm>

#include "devices/fpga/card.hpp"

namespace taskrun {
namespace {

using Clock = std::chrono::steady_clock;

struct Stopped {};  // unwinds the other processes after a failure

}  // namespace

chip::Word Dataflow::Fifo::read() {
  if (count_ == 0) dataflow_.await(*this, true);
  const chip::Word word = words_[first_];
  first_ = first_ + 1 == words_.size() ? 0 : first_ + 1;
  --count_;
  return word;
}

void Dataflow::Fifo::write(const chip::Word& word) {
  if (count_ == words_.size()) dataflow_.await(*this, false);
  const size_t end = first_ + count_++;
  words_[end < words_.size() ? end : end - words_.size()] = word;
}

bool Dataflow::Process::can_go_on() const {
  return !has_ended &&
         (awaited == nullptr || awaited->count_ != (is_reading ? 0 : awaited->words_.size()));
}

void Dataflow::add_process(int kernel, std::function<void()> body) {
  Process& process = processes_.emplace_back();
  process.kernel = kernel;
  process.body = std::move(body);
}

void Dataflow::run(double timeout_seconds) {
  deadline_ = timeout_seconds == 0
                  ? Clock::time_point::max()
                  : Clock::now() + std::chrono::ceil<Clock::duration>(
                                       std::chrono::duration<double>(timeout_seconds));
  work(&processes_.front());
  all_ended_.acquire();
  threads_.clear();
  if (failure_) std::rethrow_exception(failure_);
}

// Runs processes until the turn goes to one that has a thread already.
void Dataflow::work(Process* process) {
  for (; process != nullptr && !process->has_begun; process = next()) {
    process->has_begun = true;
    try {
      if (!failure_) process->body();
    } catch (const Stopped&) {
    } catch (const std::exception& error) {
      fail(error.what(), process->kernel);
    }
    process->has_ended = true;
  }
  (process != nullptr ? process->turn : all_ended_).release();
}

void Dataflow::await(const Fifo& fifo, bool is_reading) {
  Process& process = processes_[current_];
  process.awaited = &fifo;
  process.is_reading = is_reading;
  Process* const other = next();
  if (!other->has_begun) {
    threads_.emplace_back([this, other] {
      other->turn.acquire();
      work(other);
    });
  }
  other->turn.release();
  process.turn.acquire();
  process.awaited = nullptr;
  if (failure_) throw Stopped();
}

// Null when all have ended. After a failure, every process gets a turn in which to stop.
Dataflow::Process* Dataflow::next() {
  if (Clock::now() > deadline_)
    fail("the kernel did not end within its time-out", processes_[current_].kernel);
  const auto waiting = std::find_if(processes_.begin(), processes_.end(),
                                    [](const Process& process) { return !process.has_ended; });
  if (waiting == processes_.end()) return nullptr;
  for (size_t tried = 0;; ++tried) {
    if (tried == processes_.size())
      fail("the kernel hangs: all its stages wait for streams", waiting->kernel);
    current_ = (current_ + 1) % processes_.size();
    if (Process& process = processes_[current_];
        failure_ ? !process.has_ended : process.can_go_on())
      return &process;
  }
}

void Dataflow::fail(const std::string& cause, int kernel) {
  if (!failure_) failure_ = std::make_exception_ptr(CardFault(cause, kernel));
}

}  // namespace taskrun
