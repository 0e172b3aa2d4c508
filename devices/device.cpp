#include "devices/device.hpp"

#include <algorithm>

namespace taskrun {

Memory Device::shared_zeros(std::int64_t bytes) {
  if (Memory existing = zeros_[bytes].lock()) return existing;
  constexpr std::int64_t piece = 1 << 20;
  const std::vector<std::byte> zeros(piece);
  Memory memory = allocate(bytes);
  for (std::int64_t done = 0; done < bytes; done += piece)
    copy_from_host(memory.get() + done, zeros.data(), std::min(piece, bytes - done), nullptr);
  zeros_[bytes] = memory;
  return memory;
}

}  // namespace taskrun
