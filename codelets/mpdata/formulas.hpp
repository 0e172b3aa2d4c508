// What MPDATA does at one face, on any grid. A flow is positive from `own` to `other`.
#pragma once

#include "devices/patterns/inline.hpp"

namespace taskrun {
namespace mpdata {

enum class Gauge { infinite, standard };
// The shares of its entering and of its leaving fluxes that a cell can take.
enum Share { of_entering, of_leaving };

// At 0, either. A CPU has an overload that needs no comparison.
template <class V>
TASKRUN_INLINE V by_sign(V sign, V if_positive, V if_negative) {
  return select(sign > 0, if_positive, if_negative);
}

// A GPU has overloads of these two.
template <class V>
TASKRUN_INLINE V positive_part(V value) {
  return max(value, 0);
}
template <class V>
TASKRUN_INLINE V negative_part(V value) {
  return min(value, 0);
}

template <class V>
TASKRUN_INLINE V upwind(V flow, V own, V other) {
  return flow * by_sign(flow, own, other);
}

template <class V>
TASKRUN_INLINE V share_of(V room, V flux, double epsilon) {
  return min(room / (flux + epsilon), 1);
}

template <class V>
TASKRUN_INLINE V limited(V flow, V own_entering, V own_leaving, V other_entering, V other_leaving) {
  return upwind(flow, min(own_leaving, other_entering), min(own_entering, other_leaving));
}

}  // namespace mpdata
}  // namespace taskrun
