#include "scheduler/timeline.hpp"

#include "scheduler/plan.hpp"

namespace taskrun {
namespace {

constexpr int none = Workload::none;

}  // namespace

Timeline::Timeline(const Workload& workload)
    : workload_(&workload),
      memories_(workload.platform.devices.size()),
      idle_watts_(idle_watts(workload.platform)),
      first_clocks_(workload.platform, workload.roster),
      clocks_(first_clocks_),
      placed_(workload.nodes.size()),
      trial_clocks_(first_clocks_) {
  clear();
}

void Timeline::clear() {
  clocks_ = first_clocks_;
  arrivals_.assign(workload_->data.size() * memories_, -1);
  holders_.assign(workload_->room_bytes.size(), 0);
  held_bytes_.assign(memories_, 0);
  devices_.clear();
  open_.assign(memories_, {});
  count_ = 0;
  end_ = joules_ = 0;
  fits_ = true;
}

void Timeline::foresee(const Schedule& schedule) {
  devices_.resize(workload_->nodes.size());
  for (const Choice choice : schedule)
    devices_[choice.node] = workload_->nodes[choice.node].options[choice.option].device;
}

bool Timeline::exports(Choice choice) const {
  if (devices_.empty()) return true;
  const Workload::Node& node = workload_->nodes[choice.node];
  const Workload::Option& option = node.options[choice.option];
  const auto leaves = [&](const Workload::Edge& edge) {
    return edge.node == none ? option.memory != host_memory : devices_[edge.node] != option.device;
  };
  return std::any_of(node.successors.begin(), node.successors.end(), leaves) ||
         std::any_of(node.sends.begin(), node.sends.end(), leaves);
}

Forecast Timeline::preview(Choice choice) const {
  trial_clocks_ = clocks_;
  return advance(choice, std::nullopt, exports(choice), trial_clocks_, nullptr);
}

Forecast Timeline::place(Choice choice, std::optional<double> start) {
  const bool ends_segment = exports(choice);
  const Forecast forecast = advance(choice, start, ends_segment, clocks_, arrivals_.data());
  const Workload::Node& node = workload_->nodes[choice.node];
  const int device = node.options[choice.option].device;
  const int memory = node.options[choice.option].memory;
  const int lane = workload_->roster.lane(device);
  placed_[choice.node] = {forecast.run.end, device, memory, count_++};
  if (!forecast.joins) {
    open_[lane].start = forecast.run.start;
    latest_lane_ = lane;
  }
  open_[lane].device = ends_segment ? none : device;
  end_ = std::max(end_, forecast.delivered);
  joules_ += forecast.joules;
  if (!holders_.empty()) {
    fits_ &= forecast.fits;
    held_bytes_[memory] += more_memory(node, memory);
    for (const int room : node.rooms) holders_[room] |= std::uint32_t{1} << memory;
  }
  return forecast;
}

std::optional<Outcome> Timeline::evaluate(const Schedule& schedule) {
  clear();
  foresee(schedule);
  for (const Choice choice : schedule) place(choice);
  return fits_ ? std::optional(outcome()) : std::nullopt;
}

Forecast Timeline::advance(Choice choice, std::optional<double> start, bool exports, Clocks& clocks,
                           double* arrivals) const {
  const Workload::Node& node = workload_->nodes[choice.node];
  const Workload::Option& option = node.options[choice.option];
  const Placed input{0, option.device, host_memory, -1};
  const auto source = [&](const Workload::Edge& edge) -> const Placed& {
    return edge.node == none ? input : placed_[edge.node];
  };

  Forecast forecast{.joules = option.joules};
  double imports_ready = -1;  // of what other devices and memories have given already
  missing_.clear();
  for (const Workload::Edge& need : node.needs) {
    const Placed& from = source(need);
    forecast.ready = std::max(forecast.ready, from.finish);
    if (from.device != option.device) imports_ready = std::max(imports_ready, from.finish);
    if (need.datum == none || from.memory == option.memory) continue;
    const double arrival = arrivals_[need.datum * memories_ + option.memory];
    imports_ready = std::max(imports_ready, arrival);
    if (arrival < 0) missing_.push_back(need);
  }
  forecast.ready = std::max(forecast.ready, imports_ready);
  if (missing_.size() > 1)
    std::sort(missing_.begin(), missing_.end(), [&](const auto& a, const auto& b) {
      return source(a).position < source(b).position;
    });
  for (const Workload::Edge& need : missing_)
    forecast.ready =
        std::max(forecast.ready, carry(need.datum, source(need).memory, option.memory,
                                       source(need).finish, clocks, arrivals, forecast));

  // Joining moves the node ahead of later segments, which only one without outside dealings may do.
  const int lane = workload_->roster.lane(option.device);
  forecast.joins = open_[lane].device == option.device && missing_.empty() &&
                   imports_ready <= open_[lane].start &&
                   (lane == latest_lane_ || (imports_ready < 0 && !exports));
  const double seconds = option.seconds - (forecast.joins ? option.overhead : 0);
  forecast.run =
      start ? Span{*start, *start + seconds} : clocks.run(option.device, forecast.ready, seconds);
  forecast.delivered = forecast.run.end;
  for (const Workload::Edge& send : node.sends) {
    const int to = send.node == none ? host_memory : placed_[send.node].memory;
    if (to != option.memory)
      forecast.delivered = std::max(
          forecast.delivered,
          carry(send.datum, option.memory, to, forecast.run.end, clocks, arrivals, forecast));
  }
  if (!holders_.empty() && option.memory != host_memory)
    forecast.fits = held_bytes_[option.memory] + more_memory(node, option.memory) <=
                    static_cast<double>(workload_->platform.devices[option.memory].memory_bytes);
  return forecast;
}

double Timeline::carry(int datum, int from, int to, double ready, Clocks& clocks, double* arrivals,
                       Forecast& forecast) const {
  const auto hop = [&](int device, Direction direction) {
    const size_t target = datum * memories_ + (direction == inward ? device : host_memory);
    if (arrivals_[target] >= 0) return arrivals_[target];
    const int index = workload_->platform.devices[device].link;
    const Link& link = workload_->platform.links[index];
    const Workload::Datum& carried = workload_->data[datum];
    const double seconds = copy_seconds(link, direction, carried.bytes, carried.copies);
    forecast.link_seconds += seconds;
    forecast.bytes += carried.bytes;
    forecast.joules += carried.bytes * link.joules_per_byte;
    const double end = clocks.move(index, direction, ready, seconds).end;
    if (arrivals != nullptr) arrivals[target] = end;
    return end;
  };
  if (from != host_memory) ready = hop(from, outward);
  return to == host_memory ? ready : hop(to, inward);
}

double Timeline::more_memory(const Workload::Node& node, int memory) const {
  double bytes = 0;
  for (auto room = node.rooms.begin(); room != node.rooms.end(); ++room)
    if ((holders_[*room] >> memory & 1) == 0 && std::find(node.rooms.begin(), room, *room) == room)
      bytes += workload_->room_bytes[*room];
  return bytes;
}

}  // namespace taskrun
