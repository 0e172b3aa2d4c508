// The queues behind include/hls_stream.h.
#include <condition_variable>
#include <cstring>
#include <deque>
#include <mutex>
#include <vector>

#include "tests/vitis/include/hls_stream.h"

namespace {

struct Queue {
  std::mutex mutex;
  std::condition_variable filled;
  std::deque<std::vector<char>> values;
};

}  // namespace

void* stream_open() { return new Queue; }

void stream_close(void* queue) { delete static_cast<Queue*>(queue); }

void stream_write(void* queue, const void* value, std::size_t bytes) {
  Queue& own = *static_cast<Queue*>(queue);
  const std::scoped_lock lock(own.mutex);
  own.values.emplace_back(static_cast<const char*>(value), static_cast<const char*>(value) + bytes);
  own.filled.notify_one();
}

void stream_read(void* queue, void* value, std::size_t bytes) {
  Queue& own = *static_cast<Queue*>(queue);
  std::unique_lock lock(own.mutex);
  own.filled.wait(lock, [&] { return !own.values.empty(); });
  std::memcpy(value, own.values.front().data(), bytes);
  own.values.pop_front();
}
