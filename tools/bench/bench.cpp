#include "tools/bench/bench.hpp"
namespace taskrun { std::string bench_case_names(){return "";} void run_bench(const BenchOptions&){} }
