#include "tools/command/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

namespace taskrun {

ProgressLine::ProgressLine(bool is_wanted) : visible_(is_wanted && isatty(STDERR_FILENO) == 1) {}

ProgressLine::~ProgressLine() { show(""); }

void ProgressLine::show(const std::string& activity) const {
  if (visible_) fmt::print(stderr, "\r\033[K{}", activity);
}

void ProgressLine::show_fraction(double fraction) {
  constexpr int width = 30;
  const auto now = std::chrono::steady_clock::now();
  if (start_ == decltype(start_){}) start_ = now;
  const double elapsed = std::chrono::duration<double>(now - start_).count();
  const std::string bar(static_cast<size_t>(std::min(fraction, 1.0) * width), '#');
  show(fmt::format("running [{:<{}}] {:3.0f}%  {:.1f} s", bar, width, 100 * fraction, elapsed));
}

}  // namespace taskrun
