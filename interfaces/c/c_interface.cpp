// taskrun.h, over taskrun.hpp and codelet.hpp.
#include <fmt/core.h>

#include <map>
#include <mutex>
#include <sstream>

#include "runtime/registry.hpp"
#include "taskrun/codelet.hpp"
#include "taskrun/taskrun.h"

namespace {

using taskrun::Array;
using taskrun::Error;
using taskrun::Job;

constexpr int most_dimensions = 15;

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> cause, Args&&... args) {
  throw Error(Error::Kind::bad_input, fmt::format(cause, std::forward<Args>(args)...));
}

template <class Pointee>
Pointee* given(Pointee* pointer, std::string_view what) {
  if (pointer == nullptr) refuse("{} is null", what);
  return pointer;
}

// Handles are never used again, and a job lives until the last call in it has returned.
class Jobs {
 public:
  static Jobs& all() {
    static auto* const jobs = new Jobs;
    return *jobs;
  }

  taskrun_job* add(Job job) {
    const std::scoped_lock lock(mutex_);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): nobody follows it
    auto* const handle = reinterpret_cast<taskrun_job*>(last_ += alignof(std::max_align_t));
    jobs_.emplace(handle, std::make_shared<Job>(std::move(job)));
    return handle;
  }

  std::shared_ptr<Job> find(taskrun_job* handle, bool removes = false) {
    const std::scoped_lock lock(mutex_);
    const auto found = jobs_.find(given(handle, "the job's handle"));
    if (found == jobs_.end()) refuse("the job's handle is stale: it was destroyed, or never made");
    std::shared_ptr<Job> job = found->second;
    if (removes) jobs_.erase(found);
    return job;
  }

 private:
  std::mutex mutex_;
  std::map<taskrun_job*, std::shared_ptr<Job>> jobs_;
  std::uintptr_t last_ = 0x7a5c0000;  // far from what a host leaves in a variable by chance
};

int failure(const char* message, int status) noexcept {
  try {
    taskrun::last_failure() = message;
  } catch (const std::bad_alloc&) {
    taskrun::last_failure().clear();
  }
  return status;
}

template <class Action>
int status_of(const Action& action) noexcept {
  try {
    action();
    return TASKRUN_OK;
  } catch (const Error& error) {
    return failure(error.what(),
                   error.kind() == Error::Kind::bad_input ? TASKRUN_BAD_INPUT : TASKRUN_RUN_FAILED);
  } catch (const std::exception& error) {
    return failure(error.what(), TASKRUN_RUN_FAILED);
  } catch (...) {
    return failure("something was thrown that is no std::exception", TASKRUN_RUN_FAILED);
  }
}

template <class Action>
int with_job(taskrun_job* handle, const Action& action) noexcept {
  return status_of([&] { std::invoke(action, *Jobs::all().find(handle)); });
}

Array::Type type_of(int code, std::string_view owner) {
  if (code < TASKRUN_FLOAT32 || code > TASKRUN_INT32)
    refuse("'{}': there is no type {}", owner, code);
  return static_cast<Array::Type>(code - TASKRUN_FLOAT32);
}

taskrun::Intent intent_of(int code, std::string_view owner) {
  if (code < TASKRUN_READ || code > TASKRUN_READ_WRITE)
    refuse("'{}': there is no intent {}", owner, code);
  return static_cast<taskrun::Intent>(code - TASKRUN_READ);
}

Array array_of(const char* buffer, const taskrun_array* from) {
  given(buffer, "the buffer's name");
  if (from == nullptr) refuse("'{}': the array is null", buffer);
  if (from->rank < 0 || from->rank > most_dimensions || (from->rank > 0 && from->shape == nullptr))
    refuse("'{}': the array needs a rank from 0 to {}, and a shape", buffer, most_dimensions);
  if ((from->flags & ~(TASKRUN_RESIDENT | TASKRUN_READ_ONLY | TASKRUN_FORTRAN_ORDER)) != 0)
    refuse("'{}': there are no flags {}", buffer, from->flags);
  Array array(from->data, type_of(from->type, buffer), {from->shape, from->shape + from->rank});
  if (from->strides != nullptr) array.strides.assign(from->strides, from->strides + from->rank);
  array.is_read_only = (from->flags & TASKRUN_READ_ONLY) != 0;
  array.is_fortrans = (from->flags & TASKRUN_FORTRAN_ORDER) != 0;
  if (array.is_fortrans) {
    std::reverse(array.shape.begin(), array.shape.end());
    std::reverse(array.strides.begin(), array.strides.end());
  }
  return array;
}

taskrun::CodeletInfo::Port port_of(const taskrun_port& from) {
  taskrun::CodeletInfo::Port port{given(from.name, "a port's name"),
                                  intent_of(from.intent, from.name)};
  port.unit = from.unit != nullptr ? from.unit : "";
  port.is_integer = from.is_integer != 0;
  if (from.dimensions == nullptr) return port;
  std::string list = from.dimensions;
  std::replace(list.begin(), list.end(), ',', ' ');
  std::istringstream words(list);
  port.dimensions.assign(std::istream_iterator<std::string>(words), {});
  return port;
}

std::function<void(const taskrun::Block&)> function_of(taskrun_callback callback, void* context) {
  if (callback == nullptr) return {};
  return [callback, context](const taskrun::Block& block) {
    const taskrun_block plain{block.data.data(),
                              block.rows.data(),
                              block.parameters.data(),
                              block.nproma,
                              block.first_column,
                              block.columns,
                              block.blocks,
                              static_cast<int>(block.data.size()),
                              static_cast<int>(block.parameters.size()),
                              block.is_double ? TASKRUN_FLOAT64 : TASKRUN_FLOAT32,
                              block.stream};
    if (const int status = callback(&plain, context); status != 0)
      throw std::runtime_error(
          fmt::format("it returned {} for block {}", status, block.first_column / block.nproma));
  };
}

template <class Item>
std::span<Item> list_of(Item* first, std::int64_t count, std::string_view what,
                        std::string_view owner = "") {
  if (count < 0 || (count > 0 && first == nullptr))
    refuse("{}a list of {} {} is not there", owner, count, what);
  return {first, static_cast<size_t>(count)};
}

template <class Item>
std::span<const Item> items(const Item* first, int count, const char* codelet) {
  return list_of(first, count, "ports or parameters", fmt::format("codelet '{}': ", codelet));
}

}  // namespace

const char* taskrun_error() { return taskrun::last_failure().c_str(); }

const char* taskrun_version() { return taskrun::version(); }

int taskrun_create(const char* graph, taskrun_job** job) {
  return status_of([&] {
    *given(job, "the place for the handle") = nullptr;
    *job = Jobs::all().add(Job(given(graph, "the graph's name")));
  });
}

int taskrun_create_from_text(const char* name, const char* text, taskrun_job** job) {
  return status_of([&] {
    *given(job, "the place for the handle") = nullptr;
    if (*given(text, "the graph's text") == '\0') refuse("the graph's text is empty");
    *job = Jobs::all().add(Job(taskrun::GraphSource(given(name, "the graph's name"), text)));
  });
}

int taskrun_destroy(taskrun_job* job) {
  return status_of([&] { Jobs::all().find(job, true)->wait(); });
}

int taskrun_option(taskrun_job* job, const char* name, const char* value) {
  return with_job(job, [&](Job& own) {
    own.option(given(name, "the option's name"), given(value, "the option's value"));
  });
}

int taskrun_set_text(taskrun_job* job, const char* name, const char* text) {
  return with_job(job, [&](Job& own) {
    own.set_text(given(name, "the parameter's name"), given(text, "the parameter's value"));
  });
}

int taskrun_set(taskrun_job* job, const char* name, double value) {
  return with_job(job, [&](Job& own) { own.set(given(name, "the parameter's name"), value); });
}

int taskrun_get(taskrun_job* job, const char* name, double* value) {
  return with_job(job, [&](Job& own) {
    *given(value, "the place for the value") = own.get(given(name, "the parameter's name"));
  });
}

int taskrun_bind(taskrun_job* job, const char* buffer, const taskrun_array* array) {
  return with_job(job, [&](Job& own) {
    const Array checked = array_of(buffer, array);
    own.bind(buffer, checked, static_cast<taskrun::Residence>(array->flags & TASKRUN_RESIDENT));
  });
}

int taskrun_unbind(taskrun_job* job, const char* buffer) {
  return with_job(job, [&](Job& own) { own.unbind(given(buffer, "the buffer's name")); });
}

int taskrun_acquire(taskrun_job* job, const char* buffer, int intent) {
  return with_job(job, [&](Job& own) {
    given(buffer, "the buffer's name");
    own.acquire(buffer, intent_of(intent, buffer));
  });
}

int taskrun_read(taskrun_job* job, const char* buffer, const taskrun_array* array) {
  return with_job(job, [&](Job& own) {
    const Array checked = array_of(buffer, array);
    own.read(buffer, checked);
  });
}

int taskrun_fill(taskrun_job* job) { return with_job(job, &Job::fill); }

int taskrun_use_stream(taskrun_job* job, void* stream) {
  return with_job(job, [&](Job& own) { own.use_stream(stream); });
}

int taskrun_use_communicator(taskrun_job* job, int handle) {
  return with_job(job, [&](Job& own) { own.use_communicator(handle); });
}

int taskrun_own(taskrun_job* job, const char* dimension, int64_t points, int64_t* first) {
  return with_job(job, [&](Job& own) {
    const std::int64_t start = own.own(given(dimension, "the dimension's name"), points);
    if (first != nullptr) *first = start;
  });
}

int taskrun_curve_order(const double* coordinates, int axes, int64_t points, int64_t* order) {
  return status_of([&] {
    taskrun::curve_order(list_of(coordinates, points * axes, "coordinates"), axes,
                         list_of(order, points, "places"));
  });
}

int taskrun_partition(const double* coordinates, int axes, int64_t points, const double* weights,
                      const double* shares, int share_count, int32_t* parts) {
  return status_of([&] {
    taskrun::partition(list_of(coordinates, points * axes, "coordinates"), axes,
                       list_of(weights, weights != nullptr ? points : 0, "weights"),
                       list_of(shares, share_count, "shares"), list_of(parts, points, "parts"));
  });
}

int taskrun_plan(taskrun_job* job) { return with_job(job, &Job::plan); }

int taskrun_save_plan(taskrun_job* job, const char* path) {
  return with_job(job, [&](Job& own) { own.save_plan(given(path, "the path")); });
}

int taskrun_run(taskrun_job* job) { return with_job(job, &Job::run); }

int taskrun_start(taskrun_job* job) { return with_job(job, &Job::start); }

int taskrun_wait(taskrun_job* job) { return with_job(job, &Job::wait); }

int taskrun_get_report(taskrun_job* job, taskrun_report* report) {
  return with_job(job, [&](Job& own) {
    thread_local taskrun::RunReport last;
    last = own.report();
    *given(report, "the place for the report") = {last.seconds,
                                                  last.joules,
                                                  last.predicted_seconds,
                                                  last.predicted_joules,
                                                  last.bytes_moved,
                                                  last.bytes_copied,
                                                  last.plans,
                                                  static_cast<int>(last.joules_are_measured),
                                                  last.json.c_str()};
  });
}

int taskrun_save_report(taskrun_job* job, const char* path) {
  return with_job(job, [&](Job& own) { own.save_report(given(path, "the path")); });
}

int taskrun_add_codelet(const taskrun_codelet* codelet) {
  return status_of([&] {
    const char* const name = given(given(codelet, "the codelet")->name, "the codelet's name");
    taskrun::CodeletInfo info{.name = name, .ports = {}, .flops = codelet->flops};
    for (const taskrun_port& port : items(codelet->ports, codelet->port_count, name))
      info.ports.push_back(port_of(port));
    for (const taskrun_parameter& one : items(codelet->parameters, codelet->parameter_count, name))
      info.parameters.push_back(
          {given(one.name, "a parameter's name"),
           one.has_default != 0 ? std::optional(one.default_value) : std::nullopt});
    taskrun::add_codelet(
        info,
        {function_of(codelet->cpu, codelet->context), function_of(codelet->cuda, codelet->context),
         codelet->real_type != 0 ? std::optional(type_of(codelet->real_type, name)) : std::nullopt,
         codelet->is_thread_safe != 0});
  });
}

int taskrun_add_plugin(const char* path) {
  return status_of([&] { taskrun::add_plugin(given(path, "the path")); });
}
