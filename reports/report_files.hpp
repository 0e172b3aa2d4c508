// The files of --report and --trace, checked before there is anything to write.
#pragma once

#include "reports/summary.hpp"
#include "runtime/files/atomic_file.hpp"

namespace taskrun {

class ReportFiles {
 public:
  // Refuses a name that is among `in_use`. `trace` may be empty.
  ReportFiles(const std::vector<std::string>& reports, const std::string& trace,
              std::vector<std::string> in_use);

  [[nodiscard]] bool empty() const { return files_.empty(); }
  [[nodiscard]] bool has_page() const;
  void write(const Summary& summary) const;

 private:
  std::vector<std::pair<AtomicFile, std::string (*)(const Summary&)>> files_;
};

}  // namespace taskrun
