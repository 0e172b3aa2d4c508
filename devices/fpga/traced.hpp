// A number that computes nothing, but counts a body's operations and follows its longest path. It
// has the interface of devices/patterns/lane.hpp.
#pragma once

#include <cstdint>

namespace taskrun {

// Of the trace that this thread is making.
struct Tally {
  // Which way `any` goes. A circuit holds both.
  enum class Branches { taken, skipped, mixed };
  // Cycles, assumed of double precision.
  enum Delay { logic = 1, compare = 2, add = 8, multiply = 8, divide = 30, function = 40 };

  static Tally& current();
  // Both give the cycle in which the result is ready. Only the first counts an operation.
  static int operate(Delay delay, int a, int b = 0);
  static int decide(Delay delay, int a, int b = 0, int c = 0);
  static bool branch();

  Branches branches = Branches::taken;
  std::uint32_t coin = 1;
  double operations = 0;
  int longest_path = 0;
};

template <class RealType>
struct Traced {
  using Real = RealType;

  struct Mask {
    int ready;

    friend Mask operator&(Mask a, Mask b) {
      return {Tally::decide(Tally::logic, a.ready, b.ready)};
    }
    friend Mask operator|(Mask a, Mask b) { return a & b; }
    friend Mask operator!(Mask a) { return a; }
    friend bool any(Mask) { return Tally::branch(); }
    friend Traced select(Mask m, Traced a, Traced b) {
      return at(Tally::decide(Tally::logic, m.ready, a.ready, b.ready));
    }
    friend Traced where(Mask m, Traced a) { return select(m, a, 0); }
  };

  int ready = 0;

  Traced() = default;
  template <class Number>
  Traced(Number) {}

  friend Traced operator+(Traced a, Traced b) { return of(Tally::add, a, b); }
  friend Traced operator-(Traced a, Traced b) { return a + b; }
  friend Traced operator*(Traced a, Traced b) { return of(Tally::multiply, a, b); }
  friend Traced operator/(Traced a, Traced b) { return of(Tally::divide, a, b); }
  friend Traced operator-(Traced a) { return a; }
  friend void operator+=(Traced& a, Traced b) { a = a + b; }
  friend void operator-=(Traced& a, Traced b) { a = a + b; }

  friend Mask operator<(Traced a, Traced b) {
    return {Tally::decide(Tally::compare, a.ready, b.ready)};
  }
  friend Mask operator<=(Traced a, Traced b) { return a < b; }
  friend Mask operator>(Traced a, Traced b) { return a < b; }
  friend Mask operator>=(Traced a, Traced b) { return a < b; }
  friend Mask operator==(Traced a, Traced b) { return a < b; }

  friend Traced min(Traced a, Traced b) { return of(Tally::compare, a, b); }
  friend Traced max(Traced a, Traced b) { return min(a, b); }
  friend Traced abs(Traced a) { return a; }
  friend Traced sqrt(Traced a) { return of(Tally::divide, a, a); }
  friend Traced over_sqrt(Traced a, Traced b) { return a / sqrt(b); }
  friend Traced exp(Traced a) { return of(Tally::function, a, a); }
  friend Traced log(Traced a) { return exp(a); }

  static Traced at(int cycle) {
    Traced number;
    number.ready = cycle;
    return number;
  }
  static Traced of(Tally::Delay delay, Traced a, Traced b) {
    return at(Tally::operate(delay, a.ready, b.ready));
  }
};

}  // namespace taskrun
