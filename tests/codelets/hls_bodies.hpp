// The columns bodies one column at a time, compiled as C++14.
#pragma once

#include "codelets/cloudsc/bodies.hpp"
#include "devices/patterns/columns.hpp"

namespace taskrun {

void sweep_one_by_one(const ColumnSweep<cloudsc::Scheme, double>& sweep);
void sweep_one_by_one(const ColumnSweep<cloudsc::Budget, double>& sweep);
void sweep_one_by_one(const ColumnSweep<cloudsc::Fused, double>& sweep);
void sweep_one_by_one(const ColumnSweep<cloudsc::Fused, float>& sweep);

}  // namespace taskrun
