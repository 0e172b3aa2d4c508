#pragma once

#include "devices/cpu/isa.hpp"
#include "devices/device.hpp"

// A pointer to NAME_on_cuda<ARGS> or to NAME_on_cpu<isa, ARGS>, whichever suits the device. Each is
// declared in a header, and instantiated by its own compiler in a file beside the codelet.
#define TASKRUN_CPU_RUNNER(name, ...) \
  with_best_isa([](auto isa) { return &name##_on_cpu<decltype(isa)::value, __VA_ARGS__>; })

#ifdef TASKRUN_CUDA
#define TASKRUN_CHOOSE_RUNNER(device, name, ...)                           \
  ((device).info().kind == DeviceKind::cuda ? &name##_on_cuda<__VA_ARGS__> \
                                            : TASKRUN_CPU_RUNNER(name, __VA_ARGS__))
#else
#define TASKRUN_CHOOSE_RUNNER(device, name, ...) TASKRUN_CPU_RUNNER(name, __VA_ARGS__)
#endif
