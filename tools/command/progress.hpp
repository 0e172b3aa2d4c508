#pragma once

#include <chrono>
#include <string>

namespace taskrun {

// One line on stderr, if that is a terminal. It leaves nothing behind.
class ProgressLine {
 public:
  explicit ProgressLine(bool is_wanted = true);
  ~ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void show(const std::string& activity) const;
  void show_fraction(double fraction);

 private:
  bool visible_;
  std::chrono::steady_clock::time_point start_{};
};

}  // namespace taskrun
