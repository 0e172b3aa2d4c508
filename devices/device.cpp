#include "devices/device.hpp"

#include <algorithm>

namespace taskrun {

Memory Device::shared_zeros(std::int64_t bytes) {
  return shared(std::to_string(bytes) + " zeros", [&] {
    constexpr std::int64_t piece = 1 << 20;
    const std::vector<std::byte> zeros(piece);
    Memory memory = allocate(bytes);
    for (std::int64_t done = 0; done < bytes; done += piece)
      copy_from_host(memory.get() + done, zeros.data(), std::min(piece, bytes - done), nullptr);
    return memory;
  });
}

}  // namespace taskrun
