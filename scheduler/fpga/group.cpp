#include "scheduler/fpga/group.hpp"

#include "scheduler/fpga/pipeline_model.hpp"

namespace taskrun {
namespace {

using Form = Circuit::Form;

constexpr size_t most_members = 16;
constexpr int most_link_words = (256 << 10) / word_bytes;

bool covers(const Tap& outer, const Tap& inner) {
  return outer.first_row <= inner.first_row &&
         inner.first_row + inner.rows <= outer.first_row + outer.rows;
}

}  // namespace

bool Group::overlap(const Member& a, const Tap& of_a, const Member& b, const Tap& of_b) const {
  return buffer_of(a, of_a) == buffer_of(b, of_b) && of_a.first_row < of_b.first_row + of_b.rows &&
         of_b.first_row < of_a.first_row + of_a.rows;
}

// A profile kernel's short passes would leave a pipeline of levels nearly idle. Fills mostly
// prepare a loop, so their joining would make the other kernels depend on its count.
bool Group::suits(const Circuit& circuit) const {
  const auto takes_any = [](const Circuit& one) {
    return one.form == Form::points && !one.inputs.empty();
  };
  const auto agrees = [&](const Member& member) {
    const Circuit& own = circuit_of(member);
    return own.streams() && (own.form == circuit.form || takes_any(own) || takes_any(circuit));
  };
  return members_.empty() || (circuit.streams() && members_.size() < most_members &&
                              std::all_of(members_.begin(), members_.end(), agrees));
}

// Kernels of points take any.
int Group::span(const Fabric& fabric) const {
  std::pair<bool, int> chosen{false, 0};
  for (const Member& member : members_)
    chosen = std::max(chosen, {circuit_of(member).form != Form::points,
                               build_on(fabric, circuit_of(member)).span});
  return chosen.second;
}

Build Group::build_of(const Member& member) const {
  Build build = build_on(fabric_, circuit_of(member));
  build.span = span(fabric_);
  return build;
}

bool Group::admit(int task) {
  const Circuit& circuit = *problem_.tasks[task].circuit;
  Member next{task, circuit.inputs, circuit.outputs};
  std::vector<Wire> wires;
  if (!suits(circuit) || !connect(next, wires) ||
      !std::all_of(next.outputs.begin(), next.outputs.end(),
                   [&](const Tap& output) { return can_store(next, output); }))
    return false;

  members_.push_back(next);
  wires_.insert(wires_.end(), wires.begin(), wires.end());
  const std::vector<Design::Link> all = links_at(span(Fabric()));  // the same on every card
  if (std::any_of(all.begin(), all.end(),
                  [](const Design::Link& link) { return link.depth > most_link_words; })) {
    members_.pop_back();
    wires_.resize(wires_.size() - wires.size());
    return false;
  }
  for (Member& earlier : std::span(members_).first(members_.size() - 1))
    for (Tap& overwritten : earlier.outputs)
      for (const Tap& output : next.outputs)
        if (overlap(earlier, overwritten, next, output)) overwritten.bank = Tap::on_chip;
  return true;
}

// Each input comes from the last member that writes it, if there is one.
bool Group::connect(Member& next, std::vector<Wire>& wires) const {
  const auto own = static_cast<int>(members_.size());
  const auto lag_of = [&](const Wire& wire) {
    const Tap& input = next.inputs[wire.input];
    const Member& source = members_[wire.from];
    return source.start + source.outputs[wire.output].step_of(input.first_row) - input.first_step;
  };
  for (int index = 0; index < std::ssize(next.inputs); ++index) {
    Tap& input = next.inputs[index];
    for (int from = own - 1; from >= 0 && input.bank != Tap::on_chip; --from) {
      const std::vector<Tap>& outputs = members_[from].outputs;
      for (int output = 0; output < std::ssize(outputs); ++output) {
        if (!overlap(members_[from], outputs[output], next, input)) continue;
        if (!covers(outputs[output], input)) return false;
        input.bank = Tap::on_chip;
        next.start =
            std::max(next.start, lag_of(wires.emplace_back(Wire{from, output, own, index, 0})) + 1);
      }
    }
  }
  // With these depths, all members can take their steps together. So no order of theirs hangs.
  for (Wire& wire : wires) {
    wire.depth = std::min(next.inputs[wire.input].rows, next.start - lag_of(wire) + 1);
    follow(next, wire);
  }
  return true;
}

void Group::follow(Member& next, const Wire& wire) const {
  const Member& source = members_[wire.from];
  const Tap& input = next.inputs[wire.input];
  const int steps = circuit_of(next).build.steps;
  const auto note = [&](int member, int step, int over) {
    std::vector<int>& known = next.follows[member];
    known.resize(steps, -1);
    known[step] = std::max(known[step], over);
  };
  for (int step = input.first_step; step < steps; ++step) {
    const int row = input.row_at(std::min(step, input.first_step + input.rows - 1));
    const int given = source.outputs[wire.output].step_of(row);
    note(wire.from, step, given);
    for (const auto& [member, over] : source.follows) note(member, step, over[given]);
  }
}

// Only streams order the members. So a row may be stored only if they show that every earlier load
// of it is over, and if it replaces all of an earlier store.
bool Group::can_store(const Member& next, const Tap& output) const {
  for (int index = 0; index < std::ssize(members_); ++index) {
    const Member& earlier = members_[index];
    for (const Tap& other : earlier.outputs)
      if (overlap(earlier, other, next, output) && !covers(output, other)) return false;
    for (const Tap& load : earlier.inputs) {
      if (load.bank == Tap::on_chip || !overlap(earlier, load, next, output)) continue;
      const auto over = next.follows.find(index);
      if (over == next.follows.end()) return false;
      const int end = std::min(load.first_row + load.rows, output.first_row + output.rows);
      for (int row = std::max(load.first_row, output.first_row); row < end; ++row)
        if (over->second[output.step_of(row)] < load.step_of(row)) return false;
    }
  }
  return true;
}

void Group::keep_on_chip(int buffer) {
  for (Member& member : members_)
    for (Tap& output : member.outputs)
      if (buffer_of(member, output) == buffer) output.bank = Tap::on_chip;
}

std::vector<Design::Link> Group::links_at(int span) const {
  std::vector<Design::Link> all = wires_;
  for (Design::Link& link : all)
    link.depth *= span / lanes_of(members_[link.to].inputs[link.input].element);
  return all;
}

}  // namespace taskrun
