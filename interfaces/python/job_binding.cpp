// Jobs, over arrays of the buffer protocol or DLPack.
#include <nanobind/ndarray.h>

#include "interfaces/cpp/job_state.hpp"
#include "interfaces/python/binding.hpp"

namespace taskrun::python {
namespace {

// An array as the job sees it, and what keeps its memory alive.
struct Borrowed {
  nb::ndarray<nb::ro> owner;
  Array array;
};

Borrowed borrow(const std::string& buffer, nb::handle object) {
  const auto refusal = [&](const char* cause) {
    return Error(Error::Kind::bad_input, fmt::format("'{}' {}", buffer, cause));
  };
  nb::ndarray<> writable;
  nb::ndarray<nb::ro> view;
  const bool is_writable = nb::try_cast(object, writable, false);
  if (is_writable) view = nb::ndarray<nb::ro>(writable);
  if ((!is_writable && !nb::try_cast(object, view, false)) || !view.is_valid())
    throw refusal("must be a NumPy or DLPack array of numbers in this machine's byte order");
  const std::array types{nb::dtype<float>(), nb::dtype<double>(), nb::dtype<std::int32_t>()};
  const auto* const type = std::find(types.begin(), types.end(), view.dtype());
  if (type == types.end()) throw refusal("must hold float32, float64 or int32");

  Array array(const_cast<void*>(view.data()), static_cast<Array::Type>(type - types.begin()),
              {view.shape_ptr(), view.shape_ptr() + view.ndim()});
  array.strides.assign(view.stride_ptr(), view.stride_ptr() + view.ndim());
  array.is_read_only = !is_writable;
  return {std::move(view), std::move(array)};
}

class PythonJob {
 public:
  PythonJob(const std::string& name, const std::string& text, const Pairs& options) {
    const nb::gil_scoped_release unlocked;
    job_ = std::make_shared<Job>(GraphSource(name, text), settings_of(options));
    // The first call comes at once, and a short run should not wait for the GIL.
    state_of(*job_).progress = [this](double) {
      if (!is_fresh_.exchange(false)) heed_signals();
    };
  }
  ~PythonJob() { end(); }
  PythonJob(const PythonJob&) = delete;
  PythonJob& operator=(const PythonJob&) = delete;

  void close() {
    if (job_.use_count() > 1) throw Error(Error::Kind::bad_input, "the job is in another call");
    end();
    arrays_.clear();
  }

  template <class Action>
  auto without_gil(const Action& action) {
    if (!job_) throw Error(Error::Kind::bad_input, "the job is closed");
    const std::shared_ptr<Job> job = job_;
    const nb::gil_scoped_release unlocked;
    return action(*job);
  }

  void run() {
    is_fresh_ = true;
    without_gil([](Job& job) { job.run(); });
  }

  void bind(const std::string& buffer, nb::handle object, bool is_resident) {
    Borrowed borrowed = borrow(buffer, object);
    without_gil([&](Job& job) {
      job.bind(buffer, borrowed.array, is_resident ? Residence::resident : Residence::shared);
    });
    arrays_[buffer] = std::move(borrowed.owner);
  }

  void unbind(const std::string& buffer) {
    without_gil([&](Job& job) { job.unbind(buffer); });
    arrays_.erase(buffer);
  }

  void read(const std::string& buffer, nb::handle object) {
    const Borrowed borrowed = borrow(buffer, object);
    without_gil([&](Job& job) { job.read(buffer, borrowed.array); });
  }

 private:
  // Another thread may be planning with a policy that needs the GIL.
  void end() {
    std::shared_ptr<Job> job = std::move(job_);
    const nb::gil_scoped_release unlocked;
    job.reset();
  }

  std::map<std::string, nb::ndarray<nb::ro>> arrays_;
  std::shared_ptr<Job> job_;
  std::atomic<bool> is_fresh_ = false;
};

template <class Result, class... Arguments>
auto forward(Result (Job::*method)(Arguments...)) {
  return [method](PythonJob& self, Arguments... arguments) {
    return self.without_gil([&](Job& job) { return (job.*method)(arguments...); });
  };
}

nb::list buffers_of(PythonJob& self) {
  nb::list rows;
  for (const BufferInfo& one : forward (&Job::buffers)(self))
    rows.append(nb::make_tuple(one.name, one.dimensions, one.shape, static_cast<int>(one.type),
                               one.unit, one.is_input, one.is_output, one.is_fields));
  return rows;
}

}  // namespace

void bind_job(nb::module_& module) {
  using Text = const std::string&;
  nb::class_<PythonJob>(module, "Job")
      .def(nb::init<Text, Text, const Pairs&>())
      .def("close", &PythonJob::close)
      .def("option", [](PythonJob& self, Text name,
                        Text value) { forward (&Job::option)(self, name, value); })
      .def("set", forward(&Job::set))
      .def("set_text", forward(&Job::set_text))
      .def("get", forward(&Job::get))
      .def("buffers", buffers_of)
      .def("bind", &PythonJob::bind, nb::arg(), nb::arg().none(), nb::arg())
      .def("unbind", &PythonJob::unbind)
      .def("acquire",
           [](PythonJob& self, Text buffer, int intent) {
             forward (&Job::acquire)(self, buffer, static_cast<Intent>(intent));
           })
      .def("read", &PythonJob::read)
      .def("fill", forward(&Job::fill))
      .def("use_stream",
           [](PythonJob& self, std::uintptr_t stream) {
             forward (&Job::use_stream)(self, std::bit_cast<void*>(stream));
           })
      .def("use_communicator", forward(&Job::use_communicator))
      .def("own", forward(&Job::own))
      .def("plan", forward(&Job::plan))
      .def("save_plan", forward(&Job::save_plan))
      .def("run", &PythonJob::run)
      .def("start", forward(&Job::start))
      .def("wait", forward(&Job::wait))
      .def("report", [](PythonJob& self) { return forward(&Job::report)(self).json; })
      .def("save_report", forward(&Job::save_report));
}

}  // namespace taskrun::python
