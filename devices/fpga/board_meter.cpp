// A card tells its power at an instant, so a thread samples that and adds it up.
#include <charconv>
#include <cmath>
#include <condition_variable>
#include <mutex>
#include <nlohmann/json.hpp>
#include <thread>

#include "devices/meter.hpp"

namespace taskrun {
namespace {

class BoardMeter : public Meter {
 public:
  explicit BoardMeter(std::function<std::string()> report) : report_(std::move(report)) {
    sample();
    sampler_ = std::jthread([this](const std::stop_token& stop) {
      constexpr std::chrono::milliseconds interval(100);
      std::condition_variable_any stopped;
      std::unique_lock lock(mutex_);
      while (!stopped.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); }))
        sample();
    });
  }

  std::optional<double> read() override {
    const std::scoped_lock lock(mutex_);
    sample();
    return std::exchange(joules_, watts_ ? std::optional(0.0) : std::nullopt);
  }

 private:
  using Clock = std::chrono::steady_clock;

  // The report's values are texts, and "N/A" without a sensor.
  [[nodiscard]] std::optional<double> read_watts() const {
    try {
      const std::string text = nlohmann::json::parse(report_()).at("power_consumption_watts");
      double watts = 0;
      std::from_chars(text.data(), text.data() + text.size(), watts);
      return watts > 0 && std::isfinite(watts) ? std::optional(watts) : std::nullopt;
    } catch (const std::exception&) {
      return std::nullopt;
    }
  }

  void sample() {
    const std::optional<double> before = std::exchange(watts_, read_watts());
    const Clock::time_point then = std::exchange(sampled_, Clock::now());
    if (!watts_)
      joules_.reset();
    else if (joules_ && before)
      *joules_ += (*before + *watts_) / 2 * std::chrono::duration<double>(sampled_ - then).count();
  }

  std::function<std::string()> report_;
  std::mutex mutex_;
  std::optional<double> watts_;
  std::optional<double> joules_ = 0;
  Clock::time_point sampled_;
  std::jthread sampler_;
};

}  // namespace

std::unique_ptr<Meter> open_board_meter(std::function<std::string()> report) {
  auto meter = std::make_unique<BoardMeter>(std::move(report));
  return meter->read() ? std::move(meter) : nullptr;
}

}  // namespace taskrun
