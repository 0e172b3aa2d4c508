#pragma once

#include <functional>
#include <optional>

#include "scheduler/prediction.hpp"
#include "scheduler/usage.hpp"

namespace taskrun {

// Gives nothing if the placement fits no memory.
using Trial = std::function<std::optional<Prediction>(Placement)>;

// Tries each device alone with more and more tiles, then teams whose members finish together, and
// under a deadline teams in which the thriftiest do as much as they can.
void try_teams(const Brief& brief, const Usage& usage, const Trial& trial);

// Whether teams leave a schedule little to gain: no tile needs another, and one device is much the
// fastest, for nearly all of the work.
bool teams_suffice(const Brief& brief, const Usage& usage);

}  // namespace taskrun
