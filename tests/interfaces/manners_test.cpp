// What a host must find as it left it.
#include <malloc.h>
#include <sched.h>
#include <unistd.h>

#include <cfenv>
#include <csignal>
#include <fstream>
#include <set>
#include <thread>

#include "tests/interfaces/hosts.hpp"

#ifdef TASKRUN_CUDA
#include <cuda_runtime_api.h>
#endif

namespace taskrun::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

using Manners = OnEachDevice;
ON_EACH_DEVICE(Manners);

// A lone device's plan goes past StarPU, and one of StarPU's own policies through it.
constexpr std::array policies{"taskrun", "lws"};

std::vector<int> own_cpus() {
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu)
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  return cpus;
}

void keep_to(int cpu) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  CPU_SET(cpu, &mask);
  sched_setaffinity(0, sizeof mask, &mask);
}

auto process_state() {
  std::vector<void (*)(int)> handlers;
  for (int signal = 1; signal < SIGSYS; ++signal) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    handlers.push_back(action.sa_handler);
  }
  std::set<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) variables.insert(*entry);
  return std::tuple(handlers, variables, own_cpus(), fs::current_path(), std::fegetround(),
                    std::fetestexcept(FE_ALL_EXCEPT), fegetexcept());
}

auto stepped_once(const Settings& options) {
  Job job = small("physics", 100, options);
  const ModelArrays model(job, {24});
  job.fill();
  job.start();
  job.run();
  return outputs_of(job);
}

TEST_P(Manners, TheProcessKeepsItsStateAndItsModeChangesNoBit) {
  for (const char* policy : policies) {
    const auto expected = stepped_once(options({{"policy", policy}}));
    std::fenv_t usual;
    std::fegetenv(&usual);
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
    std::feclearexcept(FE_ALL_EXCEPT);
    std::fesetround(FE_UPWARD);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    const auto before = process_state();
    const auto outputs = stepped_once(options({{"policy", policy}}));
    const auto after = process_state();
    std::fesetenv(&usual);
    EXPECT_EQ(testing::internal::GetCapturedStderr() + testing::internal::GetCapturedStdout(), "");
    EXPECT_EQ(after, before);
    EXPECT_TRUE(outputs == expected);
  }
}

TEST_P(Manners, NoCpuIsUsedBetweenSteps) {
  for (const char* policy : policies) {
    Job job = small("physics", 200, options({{"policy", policy}, {"standard-case", true}}));
    job.start();
    job.run();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(400));
    EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 100);
  }
}

std::int64_t entries_of(const char* folder) {
  return std::distance(fs::directory_iterator(folder), {});
}

// The heap in use, all mapped memory, open files, threads, and the GPU's memory in use.
std::array<std::int64_t, 5> holdings([[maybe_unused]] bool on_gpu) {
  size_t free = 0;
  size_t total = 0;
#ifdef TASKRUN_CUDA
  if (on_gpu) cudaMemGetInfo(&free, &total);
#endif
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return {static_cast<std::int64_t>(mallinfo2().uordblks), pages * 4096,
          entries_of("/proc/self/fd"), entries_of("/proc/self/task"),
          static_cast<std::int64_t>(total - free)};
}

TEST_P(Manners, TwoHundredJobsLeakNothing) {
  const bool on_gpu = GetParam() == std::string("cuda");
  const auto cycle = [](int number) {
    Job job = small("cloudsc", 300, options({{"policy", policies[number % 2]}}));
    const ModelArrays model(job,
                            {24, 0, number % 3 == 0 ? Residence::resident : Residence::shared});
    job.fill();
    job.start();
    job.wait();
  };
  // Each thread fills its allocator's cache first, which counts as heap in use.
  for (int number = 0; number < std::min(12 * std::ssize(own_cpus()), 300L); ++number)
    cycle(number);
  const auto before = holdings(on_gpu);
  for (int number = 0; number < 200; ++number) cycle(number);
  const auto after = holdings(on_gpu);
  if (std::getenv("TASKRUN_SANITIZED") != nullptr) return;  // LeakSanitizer has the word
  EXPECT_LT(after[0] - before[0], 200 * 1024);
  EXPECT_LT(after[1] - before[1], 32 << 20);
  EXPECT_EQ(after[2], before[2]);
  EXPECT_LE(after[3], before[3] + std::ssize(own_cpus()));  // oneTBB starts its own when it likes
  EXPECT_EQ(after[4], before[4]);
}

// On a thread that has one CPU, as OMP_PROC_BIND leaves it: where a task ran, and the notices.
std::pair<std::set<int>, std::vector<std::string>> run_from_one_cpu(const std::string& cpus) {
  std::mutex mutex;
  std::set<int> used;
  add_codelet({"where", {{"y", Intent::write, {"n"}}}, {}, 1e9},
              {.cpu =
                   [&](const Block&) {
                     std::this_thread::sleep_for(std::chrono::milliseconds(1));
                     const std::scoped_lock lock(mutex);
                     used.insert(sched_getcpu());
                   },
               .is_thread_safe = true});
  std::vector<std::string> notices;
  std::thread([&, first = own_cpus().front()] {
    keep_to(first);
    Job job(GraphBuilder("where").dimension("n", 200).output("y").task("where"),
            {{"devices", "cpu"}, {"block", 1}, {"standard-case", true}, {"quiet", true}});
    if (!cpus.empty()) job.option("cpus", cpus);
    for (int run = 0; run < 4; ++run) job.run();  // oneTBB may leave a worker asleep in any one
    notices = job.report().notices;
    EXPECT_THAT(own_cpus(), ElementsAre(first));
  }).join();
  return {used, notices};
}

TEST(CpuSets, AJobUsesTheCpusThatItIsGivenAndSaysIfItHasOneOfMany) {
  const std::vector<int> cpus = own_cpus();
  if (cpus.size() < 2) GTEST_SKIP() << "there is only one CPU";
  const auto [inherited, notices] = run_from_one_cpu("");
  EXPECT_THAT(inherited, ElementsAre(cpus[0]));
  EXPECT_THAT(notices, ElementsAre(HasSubstr(fmt::format("only CPU {} of", cpus[0]))));
  using Outcome = std::pair<std::set<int>, std::vector<std::string>>;
  EXPECT_EQ(run_from_one_cpu(fmt::format("{},{}", cpus[0], cpus[1])),
            Outcome({cpus[0], cpus[1]}, {}));
  EXPECT_EQ(run_from_one_cpu(std::to_string(cpus[1])), Outcome({cpus[1]}, {}));
}

}  // namespace
}  // namespace taskrun::test
