#include "devices/cpu/stacks.hpp"

#include <pthread.h>

#include <algorithm>

namespace taskrun {
namespace {

std::mutex default_mutex;

// Gives the size before.
template <class Change>
size_t change_default(const Change& change) {
  pthread_attr_t attributes;
  pthread_getattr_default_np(&attributes);
  size_t before = 0;
  pthread_attr_getstacksize(&attributes, &before);
  pthread_attr_setstacksize(&attributes, change(before));
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
  return before;
}

}  // namespace

LargeStacks::LargeStacks()
    : lock_(default_mutex),
      usual_bytes_(
          change_default([](size_t bytes) { return std::max(bytes, large_stack_bytes); })) {}

LargeStacks::~LargeStacks() {
  change_default([this](size_t) { return usual_bytes_; });
}

}  // namespace taskrun
