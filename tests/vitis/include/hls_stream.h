// A stand-in for Vitis's header. Its queues are unbounded, since in C simulation the processes of a
// region run one after another. They live in the XRT fixture, so that a kernel's object needs no
// heap.
#pragma once

#include <cstddef>

extern "C" {
void* stream_open();
void stream_close(void* queue);
void stream_write(void* queue, const void* value, std::size_t bytes);
void stream_read(void* queue, void* value, std::size_t bytes);
}

namespace hls {

template <class T>
class stream {  // NOLINT(readability-identifier-naming): Vitis's name
 public:
  stream() = default;
  stream(const stream&) = delete;
  stream& operator=(const stream&) = delete;
  ~stream() { stream_close(queue_); }

  void write(const T& value) { stream_write(queue_, &value, sizeof value); }
  T read() {
    T value;
    stream_read(queue_, &value, sizeof value);
    return value;
  }

 private:
  void* queue_ = stream_open();
};

}  // namespace hls
