#include "reports/report_files.hpp"

#include "graphs/extension.hpp"
#include "reports/page.hpp"
#include "reports/trace.hpp"

namespace taskrun {

ReportFiles::ReportFiles(const std::vector<std::string>& reports, const std::string& trace,
                         std::vector<std::string> in_use) {
  const auto add = [&](const std::string& name, std::string (*content)(const Summary&),
                       std::string_view rule) {
    refuse_overwriting(name, in_use);
    in_use.push_back(name);
    const AtomicFile& file = files_.emplace_back(AtomicFile(name), content).first;
    if (content != report_page && !file.is_stream() && !has_extension(name, {".json"}))
      throw InputError("{}: {}", name, rule);
  };
  for (const std::string& name : reports)
    add(name, has_extension(name, {".html", ".htm"}) ? report_page : summary_json,
        "a report's name ends in .json or .html");
  if (!trace.empty()) add(trace, trace_json, "a trace's name ends in .json");
}

bool ReportFiles::has_page() const {
  return std::any_of(files_.begin(), files_.end(),
                     [](const auto& file) { return file.second == report_page; });
}

void ReportFiles::write(const Summary& summary) const {
  for (const auto& [file, content] : files_) file.replace_with(content(summary));
}

}  // namespace taskrun
