#include "graphs/graph_file.hpp"
#include "interfaces/cpp/boundary.hpp"
#include "runtime/files/atomic_file.hpp"
#include "taskrun/graph.pb.h"

namespace taskrun {
namespace {

void add_pairs(const Settings& settings, google::protobuf::RepeatedPtrField<std::string>& to) {
  for (const Setting& setting : settings) to.Add(setting.name + "=" + setting.value.text());
}

[[noreturn]] void misplaced(const std::string& cause) {
  throw Error(Error::Kind::bad_input, cause);
}

}  // namespace

struct GraphBuilder::State {
  schema::Graph graph;
  std::vector<schema::Loop*> open_loops;

  google::protobuf::RepeatedPtrField<schema::Step>& steps() {
    return open_loops.empty() ? *graph.mutable_steps() : *open_loops.back()->mutable_steps();
  }

  schema::Loop& loop_for(const std::string& call) {
    if (open_loops.empty()) misplaced(graph.name() + ": " + call + " needs an open loop");
    return *open_loops.back();
  }

  [[nodiscard]] std::string serialized(FileFormat format) const {
    if (!open_loops.empty()) misplaced(graph.name() + ": a loop has not been ended");
    return serialize(graph, format);
  }
};

GraphBuilder::GraphBuilder(const std::string& name) : state_(std::make_unique<State>()) {
  state_->graph.set_name(name);
  state_->graph.set_format_version(graph_format_version);
}

GraphBuilder::~GraphBuilder() = default;
GraphBuilder::GraphBuilder(GraphBuilder&&) noexcept = default;
GraphBuilder& GraphBuilder::operator=(GraphBuilder&&) noexcept = default;

GraphBuilder& GraphBuilder::parameter(const std::string& name, const Value& value, Type type) {
  schema::Parameter& added = *state_->graph.add_parameters();
  added.set_name(name);
  added.set_default_(value.text());
  added.set_type(static_cast<schema::Parameter::Type>(type));
  return *this;
}

GraphBuilder& GraphBuilder::dimension(const std::string& name, const Value& size) {
  schema::Dimension& added = *state_->graph.add_dimensions();
  added.set_name(name);
  added.set_size(size.text());
  return *this;
}

GraphBuilder& GraphBuilder::buffer(const std::string& name,
                                   const std::vector<std::string>& dimensions,
                                   const std::string& unit, Type type) {
  schema::Buffer& added = *state_->graph.add_buffers();
  added.set_name(name);
  added.mutable_dimensions()->Add(dimensions.begin(), dimensions.end());
  added.set_unit(unit);
  if (type != Type::real) added.set_type(schema::Buffer::INTEGER);
  return *this;
}

GraphBuilder& GraphBuilder::input(const std::string& buffer) {
  state_->graph.add_inputs(buffer);
  return *this;
}

GraphBuilder& GraphBuilder::output(const std::string& buffer) {
  state_->graph.add_outputs(buffer);
  return *this;
}

GraphBuilder& GraphBuilder::task(const std::string& codelet, const Settings& bind,
                                 const Settings& set, const std::string& device) {
  schema::Task& added = *state_->steps().Add()->mutable_task();
  added.set_codelet(codelet);
  add_pairs(bind, *added.mutable_bind());
  add_pairs(set, *added.mutable_set());
  added.set_device(device);
  return *this;
}

GraphBuilder& GraphBuilder::include(const std::string& graph, const Settings& bind,
                                    const Settings& set) {
  schema::Include& added = *state_->steps().Add()->mutable_include();
  added.set_graph(graph);
  add_pairs(bind, *added.mutable_bind());
  add_pairs(set, *added.mutable_set());
  return *this;
}

GraphBuilder& GraphBuilder::every(const Value& iterations) {
  auto& steps = *state_->loop_for("every").mutable_steps();
  if (steps.empty()) misplaced(name() + ": every needs a step before it");
  steps.rbegin()->set_every(iterations.text());
  return *this;
}

GraphBuilder& GraphBuilder::begin_loop(const Value& count) {
  state_->open_loops.push_back(state_->steps().Add()->mutable_loop());
  state_->open_loops.back()->set_count(count.text());
  return *this;
}

GraphBuilder& GraphBuilder::until(const std::string& buffer, const Value& below) {
  schema::Until& test = *state_->loop_for("until").mutable_until();
  test.set_buffer(buffer);
  test.set_below(below.text());
  return *this;
}

GraphBuilder& GraphBuilder::rotate(const std::vector<std::string>& buffers) {
  state_->loop_for("rotate").add_rotate()->mutable_buffers()->Add(buffers.begin(), buffers.end());
  return *this;
}

GraphBuilder& GraphBuilder::end_loop() {
  state_->loop_for("end_loop");
  state_->open_loops.pop_back();
  return *this;
}

std::string GraphBuilder::name() const { return state_->graph.name(); }

std::string GraphBuilder::text() const { return state_->serialized(FileFormat::text); }

void GraphBuilder::save(const std::string& path) const {
  across_boundary([&] {
    const std::string content = state_->serialized(format_of(path, "graph"));
    AtomicFile(path).replace_with(content);
  });
}

}  // namespace taskrun
