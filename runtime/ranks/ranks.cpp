#include "runtime/ranks/ranks.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "graphs/error.hpp"

namespace taskrun {
namespace {

// What is shared starts with an exit status.
constexpr char fine = 0, failed_while_running = 1, bad_input = 2;

}  // namespace

Launcher Launcher::of_environment() {
  const char* const wish = std::getenv("TASKRUN_MPI");
  if (wish != nullptr && strcasecmp(wish, "off") == 0) return {};
  for (const auto& [size, rank] : {std::pair("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),
                                   {"PMI_SIZE", "PMI_RANK"},
                                   {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"}})
    if (std::getenv(size) != nullptr && std::getenv(rank) != nullptr)
      return {std::atoi(std::getenv(size)), std::atoi(std::getenv(rank))};
  return {};
}

std::pair<int, std::string> status_of(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const InputError& error) {
    return {bad_input, error.what()};
  } catch (const std::bad_alloc&) {
    return {failed_while_running, "out of host memory"};
  } catch (const std::exception& error) {
    return {failed_while_running, error.what()};
  } catch (...) {
    return {failed_while_running, "the run was stopped"};
  }
}

std::vector<std::string> Ranks::share(const std::string& own) {
  std::vector<std::string> all = all_gather(fine + own);
  for (std::string& one : all) {
    const char status = one.front();
    one.erase(0, 1);
    if (status == fine) continue;
    has_heard_of_a_failure_ = true;
    if (status == bad_input) throw InputError("rank {}: {}", &one - all.data(), one);
    throw RunError("rank {}: {}", &one - all.data(), one);
  }
  return all;
}

std::vector<std::vector<double>> Ranks::share(const std::vector<double>& own) {
  std::vector<std::vector<double>> all;
  for (const std::string& bytes :
       share(std::string(reinterpret_cast<const char*>(own.data()), own.size() * sizeof(double))))
    std::memcpy(all.emplace_back(bytes.size() / sizeof(double)).data(), bytes.data(), bytes.size());
  return all;
}

std::vector<double> Ranks::sum(const std::vector<double>& own) {
  std::vector<double> sums(own.size());
  for (const std::vector<double>& one : share(own))
    std::ranges::transform(sums, one, sums.begin(), std::plus());
  return sums;
}

// A failure takes the place of whatever the others share next.
void Ranks::together(const std::function<void()>& work) {
  has_heard_of_a_failure_ = false;
  try {
    work();
    share(std::string());
  } catch (...) {
    const auto [status, message] = status_of(std::current_exception());
    if (!std::exchange(has_heard_of_a_failure_, true))
      all_gather(static_cast<char>(status) + message);
    throw;
  }
}

}  // namespace taskrun
