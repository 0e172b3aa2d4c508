#include "scheduler/ranks/sharing.hpp"

#include "graphs/blocks.hpp"
#include "scheduler/cost_model.hpp"

namespace taskrun {
namespace {

void share_card(DeviceInfo& card, int sharers) {
  card.memory_bytes /= sharers;
  for (double* figure : {&card.busy_watts, &card.idle_watts, &card.flops, &card.bandwidth})
    *figure /= sharers;
  for (Curve& curve : card.curves)
    for (Curve::Sample& sample : curve.samples)
      sample = {sample.items, sample.seconds * sharers, sample.watts / sharers};
}

}  // namespace

void share_cards(Platform& node, int index, int count) {
  std::vector<DeviceInfo*> cards;
  for (DeviceInfo& device : node.devices)
    if (device.own_memory && device.takes_tasks && !device.emulated) cards.push_back(&device);
  const std::int64_t all = std::ssize(cards);
  for (std::int64_t card = 0; card < all; ++card) {
    cards[card]->takes_tasks =
        all >= count ? card * count / all == index : index * all / count == card;
    if (all < count)
      share_card(*cards[card], static_cast<int>(divide_up((card + 1) * count, all) -
                                                divide_up(card * count, all)));
  }
}

void share_idle_power(DeviceInfo& cpu, int count) {
  cpu.busy_watts -= cpu.idle_watts * (1 - 1.0 / count);
  cpu.idle_watts /= count;
}

Platform share_of_node(Platform node, int index, int count) {
  node.host_bytes /= count;
  share_cards(node, index, count);
  std::int64_t all = 0;
  for (const DeviceInfo& device : node.devices) all += device.own_memory ? 0 : device.threads;
  const BlockRange own{all * index / count,
                       std::max(all * (index + 1) / count, all * index / count + 1)};
  std::int64_t first = 0;
  for (DeviceInfo& device : node.devices) {
    if (device.own_memory) continue;
    const auto threads = static_cast<int>(own.shared_with({first, first + device.threads}));
    const int spare_cores = device.spare_cores / count;
    first += device.threads;
    device.takes_tasks &= threads > 0;
    share_idle_power(device, count);
    set_threads(device, std::max(threads, 1));
    device.spare_cores = spare_cores;
  }
  return node;
}

}  // namespace taskrun
