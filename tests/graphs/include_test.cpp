#include "tests/support/support.hpp"

namespace taskrun::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::HasSubstr;

class Include : public testing::Test {
 protected:
  Include() {
    write("parts/scale.txtpb",
          "parameters { name: 'size' type: INTEGER default: '3' } parameters { name: 'factor' "
          "default: '2' }"
          "dimensions { name: 'n' size: 'size' } inputs: 'x' outputs: 'y'"
          "buffers { name: 't' dimensions: 'n' }" +
              task("fill", "y=t") + task("axpy", "y=t", "set: 'alpha=factor'") +
              task("copy", "x=t"));
  }

  std::string write(const std::string& name, const std::string& text) {
    return folder_.write(name, text + "\nformat_version: 1");
  }
  Graph open(const std::string& text) {
    return check_graph(GraphFile::open(write("top.txtpb", text)), catalog());
  }
  std::string fault(const std::string& text) {
    return message_of<InputError>([&] { make_problem(open(text), catalog(), {}); });
  }
  static std::string include(const std::string& graph, const std::string& rest = "") {
    return fmt::format("steps {{ include {{ graph: '{}' {} }} }}", graph, rest);
  }

 private:
  ScratchFolder folder_;
};

TEST_F(Include, BindsBuffersAndSetsParametersForEachUse) {
  const Graph graph =
      open(vectors(100, "x y t") + "outputs: ['t', 'y']" + task("fill", "y=x", "set: 'value=1'") +
           include("parts/scale.txtpb", "bind: 'y=t' set: 'factor=5'") +
           include("parts/scale.txtpb", "bind: 'x=t'"));
  Ran ran(graph, {.settings = {.assignments = {"scale#2.factor=3"}}});
  EXPECT_THAT(ran["t"], AllOf(testing::SizeIs(100), Each(5)));
  EXPECT_THAT(ran["y"], Each(15));
}

TEST_F(Include, AShippedGraphBringsItsInputsAndStandardCase) {
  const Graph graph = open(
      "parameters { name: 'columns' type: INTEGER default: '300' } dimensions { name: 'column' "
      "size: 'columns' }"
      "outputs: ['PFPLSL', 'total']" +
      include("cloudsc", "set: 'levels=40'") + task("norm", "x=PFPLSL result=total"));
  Ran ran(graph, {});
  EXPECT_EQ(ran["PFPLSL"].size(), 41U * 300);
  EXPECT_GT(ran["total"].at(0), 0);
  EXPECT_EQ(ran.job.problem.buffers[buffer_named(ran.job.problem, "PLUDE_IN")].dataset, "PLUDE");
}

TEST_F(Include, AnOutputFeedsTheNextIncludeOfItsName) {
  write("make.txtpb", vectors(3, "x") + "outputs: 'x'" + task("fill", "y=x", "set: 'value=7'"));
  Ran ran(open("outputs: 'y'" + include("make.txtpb") + include("parts/scale.txtpb")), {});
  EXPECT_THAT(ran["y"], Each(14));
}

TEST_F(Include, AStandardCaseKeepsItsTemporaries) {
  write("part.txtpb", vectors(3, "t") + "inputs: 'x' outputs: 'y'" + task("copy", "") +
                          "standard_case { codelet: 'fill' bind: 'y=t' set: 'value=4' }"
                          "standard_case { codelet: 'copy' bind: ['x=t', 'y=x'] }");
  EXPECT_THAT(Ran(open("outputs: 'y'" + include("part.txtpb")), {})["y"], Each(4));
}

TEST_F(Include, TheIncluderCanSetAConstant) {
  const auto snow = [&](const std::string& text, const std::vector<std::string>& assignments) {
    return Ran(open("dimensions { name: 'column' size: '200' } outputs: 'PFPLSN'" + text),
               {.settings = {assignments}})["PFPLSN"];
  };
  const std::vector<double> expected = snow(include("cloudsc"), {"YRECLDP_RVSNOW=5"});
  EXPECT_NE(snow(include("cloudsc"), {}), expected);
  EXPECT_EQ(snow(include("cloudsc", "set: 'YRECLDP_RVSNOW=5'"), {}), expected);
  EXPECT_EQ(snow("parameters { name: 'YRECLDP_RVSNOW' default: '1' }" + include("cloudsc"),
                 {"YRECLDP_RVSNOW=5"}),
            expected);
}

TEST_F(Include, SettingADatasetReachesEveryInclude) {
  const Graph graph = open(include("cloudsc") + include("cloudsc"));
  EXPECT_THAT(
      make_problem(graph, catalog(), {{"PTSPHY=60"}}).parameters,
      testing::IsSupersetOf({testing::Pair("cloudsc.dt", 60), testing::Pair("cloudsc#2.dt", 60)}));
}

TEST_F(Include, RefusesCycles) {
  write("parts/a.txtpb", include("b.txtpb"));
  write("parts/b.txtpb", include("../parts/a.txtpb"));
  EXPECT_THAT(fault(include("parts/a.txtpb")),
              testing::ContainsRegex(
                  "b.txtpb:1: .*the includes form a cycle: .*a.txtpb -> .*b.txtpb -> .*a.txtpb$"));
  EXPECT_THAT(fault(include("top.txtpb")), HasSubstr("the includes form a cycle"));
}

TEST_F(Include, RefusesWhatTheIncludedGraphLacksOrContradicts) {
  const std::string scale = "parts/scale.txtpb";
  EXPECT_THAT(fault(include("cloudcs")), HasSubstr("steps[0].include: 'cloudcs' is neither a file "
                                                   "nor a shipped graph; did you mean 'cloudsc'?"));
  EXPECT_THAT(fault(include("lost.pb")), HasSubstr("lost.pb: No such file"));
  EXPECT_THAT(fault(include(scale, "set: 'factr=1'")),
              HasSubstr("no parameter 'factr'; did you mean 'factor'?"));
  EXPECT_THAT(fault(vectors(4, "z") + include(scale, "bind: 'w=z'")), HasSubstr("no buffer 'w'"));
  EXPECT_THAT(fault(vectors(4, "") + include(scale, "set: 'size=5'")),
              HasSubstr("'n' has size 4, but must have 5"));
  EXPECT_THAT(
      fault("buffers { name: 'PT' unit: 'degC' }" + include("cloudsc")),
      HasSubstr("buffer 'PT' has the unit 'degC', but port 'PT' of cloudsc-scheme needs 'K'"));
  EXPECT_THAT(fault("dimensions { name: 'species' size: '4' }" + include("cloudsc")),
              HasSubstr("'species' has size 4, but must have 5"));
}

}  // namespace
}  // namespace taskrun::test
