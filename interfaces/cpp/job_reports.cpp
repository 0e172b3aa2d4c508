// What a host learns of a run.
#include <nlohmann/json.hpp>

#include "interfaces/cpp/job_state.hpp"
#include "reports/report_files.hpp"

namespace taskrun {

Summary Job::State::summary() {
  wait();
  if (!run_ || !run_->has_run()) throw InputError("there is no report: this plan has not run");
  const PlannedJob& job = run_->job();
  return {job, predicted_report(job.problem, job.platform, job.plan), run_->report(),
          setup_seconds_};
}

RunReport Job::State::report() {
  const Summary all = summary();
  return public_report(all, run_->bytes_copied(), plans_, notices_);
}

void Job::State::save_report(const std::string& path) {
  ReportFiles({path}, "", loaded_->paths()).write(summary());
}

RunReport public_report(const Summary& summary, std::int64_t bytes_copied, std::int64_t plans,
                        const std::vector<std::string>& notices) {
  using Json = nlohmann::ordered_json;
  std::int64_t bytes_moved = 0;
  for (const Transfer& transfer : summary.report.transfers) bytes_moved += transfer.bytes;
  Json json = Json::parse(summary_json(summary));
  json.erase("output_seconds");
  json.erase("process_seconds");
  json.update({{"bytes_moved", bytes_moved},
               {"bytes_copied", bytes_copied},
               {"plans", plans},
               {"notices", notices}});
  const Energy energy = summary.report.total_energy();
  const Outcome& predicted = summary.expected;
  return {summary.report.seconds,
          energy.joules,
          energy.is_measured,
          predicted.seconds,
          predicted.joules,
          bytes_moved,
          bytes_copied,
          plans,
          notices,
          json.dump(2, ' ', false, Json::error_handler_t::replace)};
}

}  // namespace taskrun
