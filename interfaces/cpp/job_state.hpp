// What a host has said of its job, and the plan that follows from it. It plans as late as it can.
#pragma once

#include <atomic>

#include "interfaces/cpp/hosted_run.hpp"
#include "interfaces/cpp/keepsake.hpp"
#include "interfaces/cpp/settings.hpp"
#include "reports/summary.hpp"
#include "runtime/loaded_graph.hpp"

namespace taskrun {

// Its functions are Job's, but throw the library's own errors.
class Job::State {
 public:
  State(GraphSource graph, const Settings& options);

  void option(const std::string& name, const Value& value);
  void set(const std::string& name, double value);
  void set(const std::string& name, const std::string& text);
  double get(const std::string& name);
  std::vector<BufferInfo> buffers();

  void bind(const std::string& name, const Array& array, Residence residence);
  void unbind(const std::string& name);
  void acquire(const std::string& name, Access access);
  void read(const std::string& name, const Array& array);
  void fill();
  void use_stream(Stream stream);
  void use_communicator(int handle);
  std::int64_t own(const std::string& dimension, std::int64_t points);

  // Up to date with all that the host has said.
  HostedRun& planned();
  void run() { awaited().planned().run(progress); }
  void start();
  void wait();

  void save_plan(const std::string& path);
  RunReport report();
  void save_report(const std::string& path);

  Execution::Progress progress;
  std::atomic<bool> is_in_a_call = false;

 private:
  struct Draft {
    Tailoring tailoring;
    JobOptions options;
  };

  State& awaited();
  [[nodiscard]] bool is_planned() const {
    return run_ && !has_new_options_ && !has_new_parameters_ && !has_new_arrays_;
  }
  void let_go(int buffer);
  [[nodiscard]] std::unique_ptr<Draft> draft(std::map<int, std::string> copied = {}) const;
  [[nodiscard]] Problem problem_of(const Draft& draft) const;
  [[nodiscard]] bool holds_array_of(int buffer) const;
  [[nodiscard]] bool has_arrays_like_the_plans() const;
  void require_arrays(const Problem& problem) const;
  void drop_plan();
  void make_plan();
  void together(const std::function<void()>& work);
  [[nodiscard]] bool holds_on_any_rank(bool truth);
  [[nodiscard]] std::map<int, std::string> misfits_of(const PlannedJob& job,
                                                      const Tailoring& tailoring) const;
  void note(const std::string& notice);
  void note_circumstances(const Tailoring& tailoring);
  void fill_inputs(const std::set<int>& buffers);
  [[nodiscard]] Summary summary();

  GraphSource source_;
  Settings settings_;
  HostOptions options_;
  std::unique_ptr<const LoadedGraph> loaded_;
  const Graph graph_;  // which the bindings point into
  std::map<std::string, double> parameters_;
  Bindings bindings_;
  int binds_ = 0;
  std::optional<HostStream> stream_;
  std::shared_ptr<Ranks> ranks_;
  Hosting among_ranks_;

  std::set<int> unbound_;  // by the host, so that no source may stand in for them

  bool has_new_options_ = false;
  bool has_new_parameters_ = false;
  bool has_new_arrays_ = false;
  std::set<int> let_go_;  // the buffers whose arrays the plan no longer holds
  Bindings planned_bindings_;
  std::map<int, std::string> planned_copies_;
  std::map<int, Keepsake> keepsakes_;  // of the unbound inputs, between two plans
  std::vector<std::string> notices_;
  std::int64_t plans_ = 0;
  double setup_seconds_ = 0;
  std::unique_ptr<HostedRun> run_;
};

// For bindings to other languages.
Job::State& state_of(Job& job);

RunReport public_report(const Summary& summary, std::int64_t bytes_copied, std::int64_t plans,
                        const std::vector<std::string>& notices);

}  // namespace taskrun
