// The module, with its errors, the graph builder, and the studies that need no job.
#include <nanobind/ndarray.h>

#include "interfaces/cpp/boundary.hpp"
#include "interfaces/cpp/settings.hpp"
#include "interfaces/python/binding.hpp"
#include "reports/sweep.hpp"

namespace taskrun::python {
namespace {

void bind_errors(nb::module_& module) {
  const auto define = [&module](const char* name, nb::handle bases) {
    PyObject* const type =
        PyErr_NewException((std::string("taskrun.") + name).c_str(), bases.ptr(), nullptr);
    module.attr(name) = nb::handle(type);
    return type;
  };
  const nb::handle base = define("Error", PyExc_Exception);
  static PyObject* const bad_input =
      define("InputError", nb::make_tuple(base, nb::handle(PyExc_ValueError)));
  static PyObject* const run_failed =
      define("RunError", nb::make_tuple(base, nb::handle(PyExc_RuntimeError)));
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      PyErr_Format(error.kind() == Error::Kind::bad_input ? bad_input : run_failed, "%s",
                   error.what());
    }
  });
}

void bind_builder(nb::module_& module) {
  using Builder = GraphBuilder;
  using Text = const std::string&;
  using Names = const std::vector<std::string>&;
  nb::class_<Builder>(module, "GraphBuilder")
      .def(nb::init<Text>())
      .def("parameter",
           [](Builder& graph, Text name, Text value, int type) {
             graph.parameter(name, value, static_cast<Builder::Type>(type));
           })
      .def("dimension", [](Builder& graph, Text name, Text size) { graph.dimension(name, size); })
      .def("buffer",
           [](Builder& graph, Text name, Names dimensions, Text unit, int type) {
             graph.buffer(name, dimensions, unit, static_cast<Builder::Type>(type));
           })
      .def("input", [](Builder& graph, Text name) { graph.input(name); })
      .def("output", [](Builder& graph, Text name) { graph.output(name); })
      .def("task",
           [](Builder& graph, Text codelet, const Pairs& bind, const Pairs& set, Text device) {
             graph.task(codelet, settings_of(bind), settings_of(set), device);
           })
      .def("include",
           [](Builder& graph, Text other, const Pairs& bind, const Pairs& set) {
             graph.include(other, settings_of(bind), settings_of(set));
           })
      .def("every", [](Builder& graph, Text iterations) { graph.every(iterations); })
      .def("begin_loop", [](Builder& graph, Text count) { graph.begin_loop(count); })
      .def("until", [](Builder& graph, Text buffer, Text below) { graph.until(buffer, below); })
      .def("rotate", [](Builder& graph, Names buffers) { graph.rotate(buffers); })
      .def("end_loop", [](Builder& graph) { graph.end_loop(); })
      .def("name", &Builder::name)
      .def("text", &Builder::text)
      .def("save", &Builder::save);
}

std::string simulation(const std::string& name, const std::string& text, const Pairs& parameters,
                       const Pairs& options) {
  return simulate({name, text}, settings_of(parameters), settings_of(options)).json;
}

Rows sweep_table(const std::string& name, const std::string& text, const Pairs& parameters,
                 const Pairs& options) {
  return across_boundary([&] {
    const std::scoped_lock lock(setup_mutex());
    const SweepOptions parsed =
        sweep_options({name, text}, settings_of(parameters), settings_of(options));
    return sweep_rows(
        sweep(parsed, LoadedGraph(parsed), [](const std::string&) { heed_signals(); }));
  });
}

template <class Element>
using Flat = nb::ndarray<Element, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class Element>
std::span<Element> span_of(const Flat<Element>& array) {
  return {array.data(), array.size()};
}

void order_points(const Flat<const double>& coordinates, int axes,
                  const Flat<std::int64_t>& order) {
  curve_order(span_of(coordinates), axes, span_of(order));
}

void partition_points(const Flat<const double>& coordinates, int axes,
                      const Flat<const double>& weights, const Flat<const double>& shares,
                      const Flat<std::int32_t>& parts) {
  partition(span_of(coordinates), axes, span_of(weights), span_of(shares), span_of(parts));
}

}  // namespace

Settings settings_of(const Pairs& pairs) {
  Settings settings;
  for (const auto& [name, value] : pairs) settings.push_back({name, value});
  return settings;
}

void heed_signals() {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw ForeignFailure{std::make_exception_ptr(nb::python_error())};
}

}  // namespace taskrun::python

NB_MODULE(_core, module) {
  using namespace taskrun::python;
  nb::set_leak_warnings(false);  // policies stay registered until the process ends
  bind_errors(module);
  bind_builder(module);
  bind_job(module);
  bind_policies(module);
  module.def("version", taskrun::version);
  module.def("add_plugin", taskrun::add_plugin, WithoutGil());
  module.def("simulate", simulation, WithoutGil());
  module.def("curve_order", order_points, WithoutGil());
  module.def("partition", partition_points, WithoutGil());
  module.def("sweep", sweep_table, WithoutGil());
}
