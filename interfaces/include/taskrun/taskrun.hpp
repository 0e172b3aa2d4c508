// taskrun for a C++ host. docs/embedding.md is the guide.
//
//   taskrun::Job job("physics");
//   job.set("steps", 1);
//   job.bind("PT", {temperature.data(), {blocks, levels, nproma}});  // and the other arrays
//   for (int step = 0; step < steps; ++step) job.run();
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace taskrun {

// All that this interface throws. The job and the library stay usable.
class Error : public std::runtime_error {
 public:
  enum class Kind {
    bad_input,   // nothing has run
    run_failed,  // the outputs are undefined
  };

  Error(Kind kind, const std::string& message) : runtime_error(message), kind_(kind) {}
  [[nodiscard]] Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

// A number, a truth value or text, as the command would get it.
class Value {
 public:
  Value(std::string text) : text_(std::move(text)) {}
  Value(const char* text) : text_(text != nullptr ? text : "") {}
  Value(bool truth) : text_(truth ? "true" : "false") {}
  Value(double number);
  Value(std::integral auto number) : text_(std::to_string(number)) {}

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

struct Setting {
  std::string name;
  Value value;
};
using Settings = std::vector<Setting>;

// A host's array, in host or GPU memory. For a buffer [level, column] it is either blocked,
// {blocks, levels, nproma}, or plain, {levels, columns}. Whole fields are {fields, points}.
struct Array {
  enum class Type { float32, float64, int32 };

  template <class Element>
  static constexpr bool holds = std::same_as<Element, float> || std::same_as<Element, double> ||
                                std::same_as<Element, std::int32_t>;
  template <class Element>
  requires holds<Element>
  static constexpr Type type_of = std::same_as<Element, float>    ? Type::float32
                                  : std::same_as<Element, double> ? Type::float64
                                                                  : Type::int32;

  Array(void* data, Type type, std::vector<std::int64_t> shape)
      : data(data), type(type), shape(std::move(shape)) {}
  template <class Element>
  requires holds<std::remove_const_t<Element>> Array(Element* data, std::vector<std::int64_t> shape)
      : data(const_cast<std::remove_const_t<Element>*>(data)),
        type(type_of<std::remove_const_t<Element>>),
        shape(std::move(shape)),
        is_read_only(std::is_const_v<Element>) {}

  void* data;
  Type type;
  std::vector<std::int64_t> shape;  // the last index runs fastest
  std::vector<std::int64_t>
      strides{};  // in elements; if given, they must be those of a dense array
  bool is_read_only = false;
  bool is_fortrans = false;  // messages give the shape in reverse
};

enum class Residence {
  shared,    // the array is read before each run, and is up to date after it
  resident,  // its data stay where they were last used, until the host acquires them
};

enum class Intent { read, write, read_write };

// Writes a graph step by step. docs/graphs.md explains each part.
class GraphBuilder {
 public:
  enum class Type { real, integer, boolean, grid, truncation };

  explicit GraphBuilder(const std::string& name);
  ~GraphBuilder();
  GraphBuilder(GraphBuilder&&) noexcept;
  GraphBuilder& operator=(GraphBuilder&&) noexcept;

  GraphBuilder& parameter(const std::string& name, const Value& value, Type type = Type::real);
  GraphBuilder& dimension(const std::string& name, const Value& size);
  GraphBuilder& buffer(const std::string& name, const std::vector<std::string>& dimensions,
                       const std::string& unit = "", Type type = Type::real);
  GraphBuilder& input(const std::string& buffer);
  GraphBuilder& output(const std::string& buffer);

  // `bind` gives ports their buffers, and `set` gives parameters their expressions.
  GraphBuilder& task(const std::string& codelet, const Settings& bind = {},
                     const Settings& set = {}, const std::string& device = "");
  GraphBuilder& include(const std::string& graph, const Settings& bind = {},
                        const Settings& set = {});
  // The step that was just added runs only in every so many iterations.
  GraphBuilder& every(const Value& iterations);

  // The steps up to `end_loop` are its body, and `until` and `rotate` belong to it.
  GraphBuilder& begin_loop(const Value& count);
  GraphBuilder& until(const std::string& buffer, const Value& below);
  GraphBuilder& rotate(const std::vector<std::string>& buffers);
  GraphBuilder& end_loop();

  [[nodiscard]] std::string name() const;
  // As a .txtpb file holds it.
  [[nodiscard]] std::string text() const;
  // As .pb, .txtpb or .json.
  void save(const std::string& path) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// A shipped graph's name, a file, or a graph that the host has built.
struct GraphSource {
  GraphSource(std::string name_or_path) : name(std::move(name_or_path)) {}
  GraphSource(const char* name_or_path) : name(name_or_path != nullptr ? name_or_path : "") {}
  GraphSource(const GraphBuilder& built) : name(built.name()), text(built.text()) {}
  GraphSource(std::string name, std::string text) : name(std::move(name)), text(std::move(text)) {}

  std::string name;
  std::string text{};  // as in a .txtpb file
};

struct BufferInfo {
  std::string name;
  std::vector<std::string> dimensions;
  std::vector<std::int64_t> shape;  // plain
  Array::Type type;
  std::string unit;
  bool is_input;
  bool is_output;
  bool is_fields = false;  // its arrays are never blocked
};

struct RunReport {
  double seconds;
  double joules;
  bool joules_are_measured;
  double predicted_seconds;
  double predicted_joules;
  std::int64_t bytes_moved;   // between memories
  std::int64_t bytes_copied;  // to and from arrays that tasks cannot work in
  std::int64_t plans;         // that the job has made so far
  std::vector<std::string> notices;
  std::string json;  // these, and all of the command's --report
};

// A graph, the arrays that are bound to it, and its plan. One thread at a time may use it.
class Job {
 public:
  // Options have the command's names, such as {"devices", "cpu"}.
  explicit Job(const GraphSource& graph, const Settings& options = {});
  // Waits for a run under way. It writes no resident array back.
  ~Job();
  Job(Job&&) noexcept;
  Job& operator=(Job&&) noexcept;

  // Replaces the option's earlier value, except that `input` adds a file. "" takes it back.
  void option(const std::string& name, const Value& value);

  // A parameter. The plan stands unless sizes, loop counts or the tasks change.
  void set(const std::string& name, double value);
  // The same as the command would get it, such as "O96" for a grid.
  void set_text(const std::string& name, const std::string& text);
  [[nodiscard]] double get(const std::string& name);
  // The inputs and outputs, with the present parameters and arrays.
  [[nodiscard]] std::vector<BufferInfo> buffers();

  // Takes the place of an earlier array, which is unbound. The array must live while it is bound.
  void bind(const std::string& buffer, const Array& array, Residence residence = Residence::shared);
  // Brings the array up to date, and lets go of it.
  void unbind(const std::string& buffer);
  // The host may use a resident array so from now until the next run.
  void acquire(const std::string& buffer, Intent intent = Intent::read_write);
  // Copies an input or output, bound or not, into an array of either form.
  void read(const std::string& buffer, const Array& array);
  // Sets every input from the `input` files, or else from the graph's standard case.
  void fill();

  // A cudaStream_t. Runs follow its earlier work, and its later work follows them.
  void use_stream(void* stream);

  // The job is then one of the communicator's ranks, all of which make the same calls. The handle
  // is from MPI_Comm_c2f. End the job before MPI_Finalize.
  void use_communicator(int handle);
  // This rank's arrays hold so many points of the dimension, which follow those of the earlier
  // ranks. Gives the first, from 0.
  std::int64_t own(const std::string& dimension, std::int64_t points);

  // Plans and sets up now, which the first run would do otherwise.
  void plan();
  void save_plan(const std::string& path);

  void run();
  // The host leaves the bound arrays alone until `wait`, except by work in its stream.
  void start();
  void wait();

  // Of the last run. The file is .json or .html.
  [[nodiscard]] RunReport report();
  void save_report(const std::string& path);

  class State;

 private:
  friend State& state_of(Job& job);

  std::unique_ptr<State> state_;
};

// Predicts a run, on this machine or on the option `platform`. It needs no arrays and no devices.
RunReport simulate(const GraphSource& graph, const Settings& parameters = {},
                   const Settings& options = {});

// The points, from 0, in the order of a Hilbert curve. Each has 1, 2 or 3 coordinates in a row.
void curve_order(std::span<const double> coordinates, int axes, std::span<std::int64_t> order);
// Cuts that order into a part for each share, by the points' weights; without any, they weigh the
// same.
void partition(std::span<const double> coordinates, int axes, std::span<const double> weights,
               std::span<const double> shares, std::span<std::int32_t> parts);

// Makes a shared library's codelets known to graphs that are loaded from now on.
void add_plugin(const std::string& path);

const char* version();

}  // namespace taskrun
