// The FPGAs' part of a plan.
#pragma once

#include "scheduler/fpga/pipeline_model.hpp"
#include "scheduler/plan.hpp"

namespace taskrun {

// Among a design's anchors, the one of all chains' rooms.
constexpr int rooms_anchor = -1;

// Makes the design of each FPGA, and estimates its segments again, as groups of kernels. A
// temporary that never leaves a chip loses its room. Throws InputError for blocks of a width that
// fills no words.
void design_fpgas(const Problem& problem, const Platform& platform, Plan& plan);

// Of a segment on an FPGA. A task with a curve gives only its estimate.
PipelineWork segment_work(const Problem& problem, const Platform& platform, const Plan& plan,
                          const Stage& stage, const Segment& segment);

}  // namespace taskrun
