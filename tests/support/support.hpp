#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "runtime/job.hpp"
#include "scheduler/generators.hpp"
#include "tests/support/plan_checker.hpp"

namespace taskrun::test {

// The shipped codelets, and these with ports x and y: `near` and `far` (halos of 1 and 70),
// `mirror` (reads all of x), `add-scalar` (y += a bounded part of the scalar x) and `fail`.
// `guess` has faster variants with errors of 1e-4 and 1e-2, and sets y to 1, 2 or 3 to tell which
// ran. `guess-from` also reads x.
const Catalog& catalog();

// The text needs no format_version.
Graph graph_of(const std::string& text);
Problem problem_of(const std::string& text, const std::vector<std::string>& assignments = {});

// One step of a text graph.
std::string task(const std::string& codelet, const std::string& bind, const std::string& rest = "");
// A dimension n, and buffers along it. Names are separated by spaces.
std::string vectors(std::int64_t size, const std::string& names);

int buffer_named(const Problem& problem, const std::string& name);

// Row after row, without padding.
std::vector<double> values_of(const HostView& view);
void assign(const HostView& view, const std::vector<double>& values);

// A device that runs CPU kernels in a memory of its own, which starts full of NaN.
void add_card(Platform& platform, const std::string& name, std::int64_t bytes);
// The host's CPU, and that card.
Platform platform_with_card(std::int64_t bytes);
std::vector<std::unique_ptr<Device>> open_all(const Platform& platform);

Platform shipped(const std::string& platform);
Problem cloudsc(const std::vector<std::string>& assignments,
                Precision precision = Precision::float64);
Problem generated(const DagRecipe& recipe, const Platform& platform);
const Policy* policy(const std::string& name);
Decision decided(const Problem& problem, const Platform& platform,
                 const PlanningOptions& options = {});

// Empty if there is a GPU.
const std::string& why_no_gpu();

template <class Error, class Action>
std::string message_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

// A folder that is removed with the test.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::string write(const std::string& name, const std::string& content);

 private:
  std::filesystem::path path_;
};

// For tests that run on each kind of device, in each precision.
class EveryDevice : public testing::TestWithParam<std::tuple<const char*, Precision>> {
 protected:
  void SetUp() override;
  static JobOptions options();
  static bool is_double() { return std::get<1>(GetParam()) == Precision::float64; }
};

#define ON_EVERY_DEVICE(Suite)                                                                  \
  INSTANTIATE_TEST_SUITE_P(                                                                     \
      Devices, Suite,                                                                           \
      testing::Combine(testing::Values("cpu", "cuda", "fpga"),                                  \
                       testing::Values(Precision::float64, Precision::float32)),                \
      [](const auto& info) {                                                                    \
        return fmt::format("{}_{}", std::get<0>(info.param), name_of(std::get<1>(info.param))); \
      })

// A graph that has run once, from its standard case.
class Ran {
 public:
  Ran(const Graph& graph, const JobOptions& options);
  std::vector<double> operator[](const std::string& buffer);

  PlannedJob job;
  StartedJob started;
  Report report;
};

}  // namespace taskrun::test
