#include "devices/fpga/columns_circuit.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace taskrun {

void FieldTrace::Levels::add(int level) {
  first = std::min(first, level);
  last = std::max(last, level);
}

FieldTrace::FieldTrace(const Signature& signature, const CircuitCall& call, int fields)
    : signature_(signature),
      call_(call),
      levels_(static_cast<int>(call.extents.front().rows)),
      ports_(fields, -1),
      is_set_(fields) {
  for (int port = 0; port < std::ssize(signature.fields); ++port)
    if (!call.is_absent[port] && !signature.ports[port].is_scratch)
      ports_[signature.fields[port]] = port;
}

bool FieldTrace::has(int field) const { return ports_[field] >= 0; }

int FieldTrace::row_of(View view, int row, int slice) const {
  if (view == View::column) return 0;
  if (view == View::surface) return levels_;
  return slice * levels_ + row + (view == View::lower || view == View::layer_below ? 1 : 0);
}

FieldTrace::Use& FieldTrace::note(int field, View view, int slice) {
  ++accesses_;
  is_profile_ = view == View::row;
  Use& use = uses_[{field, slice}];
  use.is_by_interface |= view == View::upper || view == View::lower;
  use.is_by_column |= view == View::column;
  use.looks_ahead |= use.is_by_interface || view == View::layer_below;
  return use;
}

void FieldTrace::object(int field, const std::string& cause) {
  if (obstacle_.empty())
    obstacle_ = fmt::format("its body {}",
                            fmt::format(fmt::runtime(cause), signature_.ports[ports_[field]].name));
}

void FieldTrace::read(int field, View view, int row, int slice) {
  if (!has(field)) return;
  Use& use = note(field, view, slice);
  const Access access = signature_.ports[ports_[field]].access;
  const int at = row_of(view, row, slice);
  if (view != View::layer_below && at >= std::ssize(is_set_[field]))
    return object(field, "reads '{}' outside of its shape");
  if (access != Access::read && (view == View::layer_below || view == View::surface))
    return object(field, "writes '{}', and reads it in a cell below its own");
  if (access == Access::write && !is_set_[field][at])
    object(field, "reads '{}' before it writes it");
  if (access != Access::write) (view == View::surface ? use.surface : use.read).add(row);
}

void FieldTrace::write(int field, View view, int row, int slice) {
  if (!has(field)) return;
  note(field, view, slice).written.add(row);
  const Port& port = signature_.ports[ports_[field]];
  const int at = row_of(view, row, slice);
  if (at >= std::ssize(is_set_[field])) return object(field, "writes '{}' outside of its shape");
  if (port.access == Access::read) object(field, "writes '{}', which it may only read");
  if (port.type == ElementType::integer) object(field, "writes '{}', which holds integers");
  if (is_set_[field][at] && !is_profile_) object(field, "writes a value of '{}' twice");
  is_set_[field][at] = true;
}

void FieldTrace::follow(const std::function<void()>& sweep) {
  using Branches = Tally::Branches;
  for (const Branches branches : {Branches::taken, Branches::skipped, Branches::mixed}) {
    for (size_t field = 0; field < ports_.size(); ++field)
      if (ports_[field] >= 0) is_set_[field].assign(call_.extents[ports_[field]].rows, false);
    Tally::current() = {.branches = branches};
    accesses_ = 0;
    sweep();
    for (int field = 0; field < std::ssize(ports_); ++field)
      if (has(field) && signature_.ports[ports_[field]].access == Access::write &&
          std::count(is_set_[field].begin(), is_set_[field].end(), false) > 0)
        object(field, "leaves a value of '{}' unwritten");
    if (branches != Branches::taken) continue;
    whole_ = Tally::current();
    whole_accesses_ = accesses_;
    if (is_profile_) return;  // it gets whole fields anyway
  }
}

Tap FieldTrace::tap(int field, int slot, int first_row, int rows, int first_step) const {
  const int port = ports_[field];
  return {port,
          slot,
          element_of(signature_.ports[port].type, call_.precision),
          static_cast<int>(call_.extents[port].rows),
          first_row,
          rows,
          first_step,
          0};
}

void FieldTrace::wire_levels(int slices, Circuit& circuit) const {
  const chip::Slots slots{static_cast<int>(ports_.size()), slices};
  const auto hold = [&](int from, int to) {
    circuit.places.insert(circuit.places.end(), {from, to});
  };
  for (const auto& [key, use] : uses_) {
    const auto [field, slice] = key;
    const int here = slots.here(field, slice);
    // A value that the body changes only in some cases must pass through.
    const bool is_loaded =
        use.read.exist() ||
        (use.written.exist() && signature_.ports[ports_[field]].access != Access::write);
    if (use.surface.exist()) {
      circuit.inputs.push_back(tap(field, slots.surface(field), levels_, 1, use.surface.first + 1));
      if (use.surface.last > use.surface.first) hold(slots.surface(field), slots.surface(field));
    }
    if (use.is_by_column) {
      const int first = std::min(use.read.first, use.written.first);
      const int last = std::max(use.read.last, use.written.last);
      if (is_loaded) circuit.inputs.push_back(tap(field, here, 0, 1, first + 1));
      if (use.written.exist()) circuit.outputs.push_back(tap(field, here, 0, 1, last + 1));
      if (last > first) hold(here, here);
      continue;
    }
    const int rows = levels_ + (use.is_by_interface ? 1 : 0);
    if (use.looks_ahead) hold(slots.next(field), here);
    if (is_loaded)
      circuit.inputs.push_back(use.looks_ahead ? tap(field, slots.next(field), 0, rows, 0)
                                               : tap(field, here, slice * levels_, rows, 1));
    if (use.written.exist()) circuit.outputs.push_back(tap(field, here, slice * levels_, rows, 1));
  }
  circuit.obstacle = obstacle_;
  circuit.build.levels = levels_;
  circuit.build.steps = levels_ + 2;
  circuit.build.latency = whole_.longest_path + bunch;
  circuit.cycles = circuit.points * circuit.build.steps;
  circuit.operations = circuit.points * whole_.operations;
}

void FieldTrace::wire_profiles(int scratch_slots, Circuit& circuit) const {
  constexpr double ports_of_a_memory = 2;
  int stored_rows = 0;
  int arrival = 0;  // the steps until every input is there
  for (int field = 0; field < std::ssize(ports_); ++field) {
    circuit.places.push_back(has(field) ? stored_rows : -1);
    if (!has(field)) continue;
    const auto rows = static_cast<int>(call_.extents[ports_[field]].rows);
    stored_rows += rows;
    if (signature_.ports[ports_[field]].access != Access::write) {
      circuit.inputs.push_back(tap(field, field, 0, rows, 0));
      arrival = std::max(arrival, rows);
    }
  }
  for (int field = 0; field < std::ssize(ports_); ++field) {
    if (!has(field) || signature_.ports[ports_[field]].access == Access::read) continue;
    const auto rows = static_cast<int>(call_.extents[ports_[field]].rows);
    circuit.outputs.push_back(tap(field, field, 0, rows, arrival));
    circuit.build.steps = std::max(circuit.build.steps, arrival + rows);
  }
  circuit.places.push_back(stored_rows);
  circuit.obstacle = obstacle_;
  circuit.build.levels = levels_;
  circuit.build.span = bunch;
  circuit.build.store = stored_rows * bunch + (levels_ + 1) * scratch_slots;
  circuit.cycles = circuit.points * (stored_rows + whole_accesses_ / ports_of_a_memory);
  circuit.operations = circuit.points * whole_.operations;
}

}  // namespace taskrun
