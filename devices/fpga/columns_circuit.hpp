// The circuit of a body on the columns pattern. Its taps and costs come from running the body on
// traced numbers.
#pragma once

#include <map>

#include "devices/fpga/chip/columns.hpp"
#include "devices/fpga/chip/profiles.hpp"
#include "devices/fpga/circuits.hpp"
#include "devices/fpga/traced.hpp"
#include "devices/patterns/profiles.hpp"
#include "devices/patterns/signature.hpp"

namespace taskrun {

// What a body does to its fields in sweeps of one column. It checks the rules that let Targett et
// al. pipeline a scheme (SPEMCC): each value is read-only, or is written once by its own cell, and
// other cells read it only when it is finished.
class FieldTrace {
 public:
  enum class View { layer, layer_below, upper, lower, surface, column, row };

  FieldTrace(const Signature& signature, const CircuitCall& call, int fields);

  [[nodiscard]] int levels() const { return levels_; }
  [[nodiscard]] bool has(int field) const;
  // `row` is a level, but for View::row.
  void read(int field, View view, int row, int slice = 0);
  void write(int field, View view, int row, int slice = 0);
  void touch_scratch() { ++accesses_; }

  // Calls `sweep` for each way through the body's branches.
  void follow(const std::function<void()>& sweep);
  void wire_levels(int slices, Circuit& circuit) const;
  void wire_profiles(int scratch_slots, Circuit& circuit) const;

 private:
  struct Levels {
    int first = 1 << 30, last = -1;

    void add(int level);
    [[nodiscard]] bool exist() const { return last >= 0; }
  };
  // Of one slice of a field.
  struct Use {
    Levels read{}, written{}, surface{};
    bool looks_ahead = false;
    bool is_by_interface = false;
    bool is_by_column = false;
  };

  [[nodiscard]] int row_of(View view, int row, int slice) const;
  Use& note(int field, View view, int slice);
  void object(int field, const std::string& cause);
  [[nodiscard]] Tap tap(int field, int slot, int first_row, int rows, int first_step) const;

  const Signature& signature_;
  const CircuitCall& call_;
  int levels_;
  std::vector<int> ports_;                   // by field; -1: none
  std::map<std::pair<int, int>, Use> uses_;  // by field and slice
  std::vector<std::vector<bool>> is_set_;    // by field and row, in this sweep
  std::string obstacle_;
  bool is_profile_ = false;
  double accesses_ = 0;
  Tally whole_{};  // with every branch taken
  double whole_accesses_ = 0;
};

template <class Real>
class TracedCell {
 public:
  using Number = Traced<Real>;

  TracedCell(FieldTrace& trace, int level) : trace_(trace), level_(level) {}

  [[nodiscard]] int level() const { return level_; }
  [[nodiscard]] bool is_lowest() const { return level_ == trace_.levels() - 1; }
  Number layer(int field, int slice = 0) const { return get(field, View::layer, slice); }
  Number layer_below(int field) const { return get(field, View::layer_below); }
  Number upper(int field) const { return get(field, View::upper); }
  Number lower(int field) const { return get(field, View::lower); }
  Number surface(int field) const { return get(field, View::surface); }
  Number column(int field) const { return get(field, View::column); }
  Number integer_column(int field) const { return column(field); }
  void set_layer(int field, Number) const { trace_.write(field, View::layer, level_); }
  void set_layer(int field, int slice, Number) const {
    trace_.write(field, View::layer, level_, slice);
  }
  void set_upper(int field, Number) const { trace_.write(field, View::upper, level_); }
  void set_lower(int field, Number) const { trace_.write(field, View::lower, level_); }
  void set_column(int field, Number) const { trace_.write(field, View::column, level_); }

 private:
  using View = FieldTrace::View;

  Number get(int field, View view, int slice = 0) const {
    trace_.read(field, view, level_, slice);
    return {};
  }

  FieldTrace& trace_;
  int level_;
};

template <class Work>
class TracedColumn : public chip::LoneWorker {
 public:
  using Number = Traced<Work>;

  explicit TracedColumn(FieldTrace& trace) : trace_(trace) {}

  [[nodiscard]] int levels() const { return trace_.levels(); }
  [[nodiscard]] bool has(int field) const { return trace_.has(field); }
  Number get(int field, int row = 0) const {
    trace_.read(field, FieldTrace::View::row, row);
    return {};
  }
  void set(int field, int row, Number) const { trace_.write(field, FieldTrace::View::row, row); }
  Number get_double(int field) const { return get(field); }
  void set_double(int field, Number value) const { set(field, 0, value); }
  Number recall(int, int) const {
    trace_.touch_scratch();
    return {};
  }
  void keep(int, int, Number) const { trace_.touch_scratch(); }

 private:
  FieldTrace& trace_;
};

template <class Body, class Real>
Circuit columns_circuit(const std::string& source, const Signature& signature,
                        const CircuitCall& call,
                        const typename Body::template Constants<Real>& constants) {
  FieldTrace trace(signature, call, Body::fields);
  if constexpr (std::is_base_of_v<ProfileBody, Body>) {
    using Work = typename Body::template Arithmetic<Real>;
    trace.follow([&] { Body::template run<Traced<Work>>(constants, TracedColumn<Work>(trace)); });
    Circuit circuit = streaming_circuit<chip::Profiles<Body, Real>>(Circuit::Form::profiles, source,
                                                                    call, constants);
    trace.wire_profiles(Body::slots, circuit);
    return circuit;
  } else {
    // Each level gets a fresh carry, so the longest path is that of one cell.
    trace.follow([&] {
      for (int level = 0; level < trace.levels(); ++level) {
        typename Body::template Carry<Traced<Real>> carry{};
        const TracedCell<Real> cell(trace, level);
        if (level == 0) Body::begin(constants, carry, cell);
        Body::level(constants, carry, cell);
        if (cell.is_lowest()) Body::end(constants, carry, cell);
      }
    });
    Circuit circuit = streaming_circuit<chip::Columns<Body, Real>>(Circuit::Form::levels, source,
                                                                   call, constants);
    trace.wire_levels(Body::slices, circuit);
    return circuit;
  }
}

}  // namespace taskrun
