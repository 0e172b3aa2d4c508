#include "reports/rank_reports.hpp"

#include <nlohmann/json.hpp>
#include <ranges>

namespace taskrun {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Transfer, from, to, bytes, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Slice, track, device, title, start, end, bytes, joules,
                                   is_segment, is_summary)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tracks, names, slices)

namespace {

using nlohmann::json;

json packed(const Report& report, const PlannedJob& job) {
  json own{
      {"seconds", report.seconds},
      {"transfers", report.transfers},
      {"exchanges", {report.exchanges.seconds, report.exchanges.bytes, report.exchanges.messages}}};
  for (const auto& [device, tasks, busy_seconds, rank] : report.devices)
    own["devices"].push_back({device.name, device.kind, device.model, device.emulated,
                              device.own_memory, device.threads, tasks, busy_seconds});
  for (const Energy& part : report.energy) {
    const auto card = std::ranges::find(job.platform.devices, part.name, &DeviceInfo::name);
    const bool has_uuid = card != job.platform.devices.end() && !card->uuid.empty();
    const std::string meter = fmt::format("{} {}", job.problem.node_of_rank[job.problem.rank],
                                          has_uuid ? card->uuid : part.name);
    own["energy"].push_back({meter, part.name, part.joules, part.is_measured});
  }
  for (const Report::Round& round : report.rounds) own["moved"].push_back(round.sent_bytes);
  return own;
}

// A meter shows each rank the whole device, and the model only that rank's part.
std::vector<Energy> joined_energy(const std::vector<json>& ranks, const char* which) {
  std::vector<Energy> kinds;
  std::map<std::string, Energy> meters;
  for (const json& rank : ranks) {
    for (const json& row : rank[which]["energy"]) {
      const Energy part{row[1], row[2], row[3]};
      const auto [known, is_new] = meters.emplace(row[0], part);
      if (std::ranges::count(kinds, part.name, &Energy::name) == 0)
        kinds.push_back({part.name, 0, true});
      if (is_new || known->second.is_measured) continue;
      known->second.is_measured = part.is_measured;
      known->second.joules = part.joules + (part.is_measured ? 0 : known->second.joules);
    }
  }
  for (const auto& entry : meters) {
    Energy& kind = *std::ranges::find(kinds, entry.second.name, &Energy::name);
    kind.joules += entry.second.joules;
    kind.is_measured &= entry.second.is_measured;
  }
  return kinds;
}

void add_transfer(const Transfer& more, std::vector<Transfer>& all) {
  const auto is_alike = [&](const Transfer& known) {
    return known.from == more.from && known.to == more.to;
  };
  const auto known = std::ranges::find_if(all, is_alike);
  if (known == all.end()) return all.push_back(more);
  known->bytes += more.bytes;
  known->count += more.count;
}

void join(const std::vector<json>& ranks, const char* which, Report& report) {
  report.energy = joined_energy(ranks, which);
  report.devices.clear();
  report.transfers.clear();
  report.exchanges = {};
  for (Report::Round& round : report.rounds) round.sent_bytes = 0;
  for (int rank = 0; rank < std::ssize(ranks); ++rank) {
    const json& one = ranks[rank][which];
    report.seconds = std::max<double>(report.seconds, one["seconds"]);
    for (const json& row : one.value("devices", json::array()))
      report.devices.push_back({{.name = row[0],
                                 .kind = row[1],
                                 .model = row[2],
                                 .emulated = row[3],
                                 .threads = row[5],
                                 .own_memory = row[4]},
                                row[6],
                                row[7],
                                rank});
    for (const json& transfer : one["transfers"])
      add_transfer(transfer.get<Transfer>(), report.transfers);
    const json& exchanges = one["exchanges"];
    report.exchanges.seconds += exchanges[0].get<double>() / static_cast<double>(ranks.size());
    report.exchanges.bytes += exchanges[1].get<double>();
    report.exchanges.messages += exchanges[2].get<std::int64_t>();
    for (size_t round = 0; round < report.rounds.size(); ++round)
      report.rounds[round].sent_bytes += one["moved"][round].get<std::int64_t>();
  }
}

Tracks own_tracks(const Summary& summary, const std::vector<BalancedRun::Epoch>& epochs) {
  constexpr size_t most_slices = 400'000;  // of all ranks
  std::span<const Event> events = summary.report.events;
  events = events.first(std::min(events.size(), most_slices / summary.job.problem.ranks()));
  Tracks tracks;
  for (const BalancedRun::Epoch& epoch : std::views::reverse(epochs)) {
    const size_t first = std::min(epoch.first_event, events.size());
    tracks.add(*epoch.job, events.subspan(first));
    events = events.first(first);
  }
  return tracks;
}

}  // namespace

void join_summaries(Summary& summary, const std::vector<BalancedRun::Epoch>& epochs,
                    bool with_tracks) {
  const json own{{"run", packed(summary.report, summary.job)},
                 {"predicted", packed(summary.predicted, summary.job)},
                 {"tracks", with_tracks ? own_tracks(summary, epochs) : Tracks()}};
  const std::vector<std::uint8_t> bytes = json::to_cbor(own);
  std::vector<json> ranks;
  for (const std::string& one : summary.job.ranks->gather({bytes.begin(), bytes.end()}))
    ranks.push_back(json::from_cbor(one));
  if (ranks.empty()) return;
  join(ranks, "run", summary.report);
  join(ranks, "predicted", summary.predicted);
  summary.expected = {summary.predicted.seconds, summary.predicted.total_energy().joules};
  summary.shares = epochs.back().job->division->work();
  Tracks& all = summary.tracks.emplace();
  for (int rank = 0; rank < std::ssize(ranks); ++rank) {
    Tracks tracks = ranks[rank]["tracks"];
    const int first = all.names.empty() ? 0 : all.names.rbegin()->first + 1;
    for (const auto& [track, name] : tracks.names)
      all.names[first + track] = fmt::format("rank {}: {}", rank, name);
    for (Slice& slice : tracks.slices) all.slices.emplace_back(std::move(slice)).track += first;
  }
}

}  // namespace taskrun
