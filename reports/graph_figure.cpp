#include <map>
#include <numeric>
#include <set>

#include "reports/chart.hpp"
#include "reports/figures.hpp"
#include "scheduler/explain.hpp"

namespace taskrun {
namespace {

constexpr size_t most_drawn = 3000;
constexpr size_t most_labelled = 40;
constexpr size_t longest_label = 26;  // bytes

struct Box {
  int task;
  double times;
  std::set<int> needs{};  // boxes
  int column = 0;
  double row = 0;  // from the middle
};

// Columns by depth; within one, boxes go in the order of their predecessors' mean row.
std::vector<Box> lay_out(const Problem& problem, size_t& tasks) {
  std::vector<Box> boxes;
  std::vector<int> writers(problem.buffers.size(), -1);
  std::vector<std::vector<int>> columns;
  problem.for_each_task(problem.steps, [&](int index, double times) {
    if (++tasks > most_drawn) return;
    const Task& task = problem.tasks[index];
    Box box{index, times};
    for (size_t port = 0; port < task.buffers.size(); ++port)
      if (const int writer = writers[task.buffers[port]];
          writer >= 0 && task.codelet->port(port).access != Access::write) {
        box.needs.insert(writer);
        box.column = std::max(box.column, boxes[writer].column + 1);
      }
    for (size_t port = 0; port < task.buffers.size(); ++port)
      if (task.codelet->port(port).access != Access::read)
        writers[task.buffers[port]] = static_cast<int>(boxes.size());
    columns.resize(std::max<size_t>(columns.size(), box.column + 1));
    columns[box.column].push_back(static_cast<int>(boxes.size()));
    boxes.push_back(std::move(box));
  });
  for (std::vector<int>& column : columns) {
    for (const int index : column)
      for (const int needed : boxes[index].needs)
        boxes[index].row += boxes[needed].row / static_cast<double>(boxes[index].needs.size());
    std::stable_sort(column.begin(), column.end(),
                     [&](int a, int b) { return boxes[a].row < boxes[b].row; });
    for (size_t place = 0; place < column.size(); ++place)
      boxes[column[place]].row =
          static_cast<double>(place) - static_cast<double>(column.size() - 1) / 2;
  }
  return boxes;
}

// Each device's part of each task. A run says where StarPU's own policy put them.
std::map<int, std::map<int, double>> shares_of(const Summary& summary) {
  const Plan& plan = summary.job.plan;
  std::map<std::pair<int, int>, int> seen;
  for (const Event& event : summary.report.events)
    if (event.stage >= 0) seen[{event.stage, event.segment}] = event.device;
  std::map<int, std::map<int, double>> shares;
  for (int index = 0; index < std::ssize(plan.stages); ++index) {
    const Stage& stage = plan.stages[index];
    for (int tile = 0; tile < std::ssize(stage.segments); ++tile) {
      const int device =
          seen.emplace(std::pair(index, tile), stage.segments[tile].device).first->second;
      summary.job.problem.for_each_task(stage.steps, [&](int task, double) {
        shares[task][device] +=
            plan.placement.tiling(stage.dimension).share(stage.segments[tile].tile) /
            summary.job.problem.own_share(stage.dimension);
      });
    }
  }
  return shares;
}

std::string shortened(std::string label) {
  if (label.size() <= longest_label) return label;
  size_t end = longest_label - 1;
  while (end > 0 && (label[end] & 0xC0) == 0x80) --end;  // not inside a UTF-8 character
  return label.substr(0, end) + "…";
}

}  // namespace

std::string graph_figure(const Summary& summary) {
  const Problem& problem = summary.job.problem;
  size_t tasks = 0;
  const std::vector<Box> boxes = lay_out(problem, tasks);
  std::map<int, std::map<int, double>> shares = shares_of(summary);
  double columns = 1;
  double rows = 1;
  for (const Box& box : boxes) {
    columns = std::max(columns, box.column + 1.0);
    rows = std::max(rows, 2 * box.row + 1);
  }
  const bool has_labels = boxes.size() <= most_labelled && columns <= 8;
  const Point pitch = has_labels ? Point{230, 56}
                                 : Point{std::clamp((Chart::usual_width - 20) / columns, 9.0, 90.0),
                                         std::clamp(480 / rows, 6.0, 24.0)};
  const Point size =
      has_labels ? Point{190, 40} : Point{std::min(pitch.x * 0.55, 20.0), pitch.y * 0.7};
  constexpr double legend_height = 34;
  Svg svg(std::max(Chart::usual_width, 10 + columns * pitch.x), legend_height + rows * pitch.y);
  const auto left_of = [&](const Box& box) {
    return Point{10 + box.column * pitch.x, legend_height + (box.row + rows / 2) * pitch.y};
  };

  for (const Box& box : boxes)
    for (const int needed : box.needs)
      svg.curve({left_of(boxes[needed]).x + size.x, left_of(boxes[needed]).y}, left_of(box),
                has_labels ? "#888" : "#0002");
  std::set<int> devices;
  for (const Box& box : boxes) {
    const std::string title = task_title(problem, box.task);
    std::string where;
    for (const auto& [device, share] : shares[box.task])
      where += (where.empty() ? "" : " + ") + summary.job.platform.devices[device].name +
               (share < 0.9995 ? fmt::format(" {:.0f}%", 100 * share) : "");
    if (box.times > 1) where += fmt::format(", ×{:.0f}", box.times);
    Point at = left_of(box);
    for (const auto& [device, share] : shares[box.task]) {
      svg.box({at.x, at.y - size.y / 2}, {size.x * share, size.y}, colour(device),
              fmt::format("{}\n{}", title, where), share < 0.9995 ? 0 : 3);
      at.x += size.x * share;
      devices.insert(device);
    }
    if (!has_labels) continue;
    svg.text({at.x - size.x / 2, at.y - 8}, shortened(title), Svg::Anchor::middle, "#fff");
    svg.text({at.x - size.x / 2, at.y + 8}, shortened(where), Svg::Anchor::middle, "#fff");
  }
  double x = 10;
  for (const int device : devices) {
    svg.box({x, 8}, {12, 12}, colour(device));
    svg.text({x + 17, 14}, summary.job.platform.devices[device].name);
    x += 80;
  }
  if (tasks > boxes.size())
    svg.text({x, 14}, fmt::format("the first {} of {} tasks", boxes.size(), tasks));
  return svg.markup("The graph, coloured by device");
}

}  // namespace taskrun
