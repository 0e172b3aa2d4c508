#include "tools/bench/contest.hpp"

#include <cmath>

#include "reports/summary.hpp"

namespace taskrun {
namespace {

std::string moved_text(const Report& report) {
  double bytes = 0;
  for (const Transfer& moved : report.transfers) bytes += static_cast<double>(moved.bytes);
  return bytes_text(bytes) + " moved";
}

double gpu_joules(const Bench& bench, const Report& report) {
  for (const Energy& energy : report.energy)
    if (energy.name == bench.device.name) return energy.joules;
  return NAN;
}

}  // namespace

void print_contest(const Bench& bench, const std::string& name, const Report& ours,
                   const std::string& peer_name, const Report& peer, double in_time,
                   double in_energy) {
  print({name,
         ours.seconds,
         {{peer_name, peer.seconds}},
         peer.seconds / in_time,
         {},
         energy_text(ours) + "; " + moved_text(ours)});
  const double ratio = gpu_joules(bench, peer) / gpu_joules(bench, ours);
  fmt::print("    the peer's energy: {}; {}\n    ratio of GPU energy {:.2f}, target {}: {}\n",
             energy_text(peer), moved_text(peer), ratio, in_energy,
             ratio > in_energy ? "met" : "MISSED");
  std::fflush(stdout);
}

void compare_with_dmda(const Bench& bench, const Runner& runner, const JobOptions& options,
                       const Contest& contest) {
  constexpr double metered_seconds = 4;
  JobOptions best;
  double least = INFINITY;
  const auto consider = [&](int tiles, double gamma, bool has_cpu) {
    JobOptions dynamic = options;
    dynamic.planning.policy = &find_policy(builtin_policies(), "dmda");
    dynamic.planning.tiles = tiles;
    dynamic.planning.gamma = gamma;
    dynamic.planning.fuse = contest.peer_fuses;
    if (!has_cpu) dynamic.devices.names = {bench.device.name};
    const double seconds = runner.run(dynamic, 0.25).measured.seconds;
    if (seconds < least) best = dynamic;
    least = std::min(least, seconds);
  };
  for (const int tiles : contest.tiles) {
    consider(tiles, 0, false);
    for (const double gamma : {0, 1000, 100'000}) consider(tiles, gamma, true);
  }
  const Report peer = runner.run(best, metered_seconds).measured;
  const std::string peer_name = fmt::format(
      "dmda, {}, {}", counted(best.planning.tiles, "tile"),
      best.devices.names.size() == 1 ? "GPU alone"
                                     : fmt::format("gamma {}", best.planning.gamma.value_or(0)));
  print_contest(bench, contest.name, runner.run(options, metered_seconds).measured, peer_name, peer,
                contest.ratio, contest.ratio);
}

}  // namespace taskrun
