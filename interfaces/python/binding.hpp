// What the parts of the module taskrun._core share. taskrun/_core.pyi describes it.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "taskrun/taskrun.hpp"

namespace taskrun::python {

namespace nb = nanobind;

using Pairs = std::vector<std::pair<std::string, std::string>>;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

Settings settings_of(const Pairs& pairs);

// Without the GIL. Lets Ctrl-C end the call that it is part of.
void heed_signals();

void bind_job(nb::module_& module);
void bind_policies(nb::module_& module);

}  // namespace taskrun::python
