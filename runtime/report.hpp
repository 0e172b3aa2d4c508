// What a run did, or would do.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/optical_account.hpp"
#include "scheduler/fpga/pipeline_model.hpp"
#include "scheduler/simulator.hpp"

namespace taskrun {

struct Transfer {
  std::string from, to;  // "host", or a device
  std::int64_t bytes;
  std::int64_t count;
};

struct DeviceReport {
  DeviceInfo device;
  std::int64_t tasks = 0;
  double busy_seconds = 0;
  int rank = -1;  // in a report of several

  [[nodiscard]] std::string title() const {
    return rank < 0 ? device.name : device.name + " of rank " + std::to_string(rank);
  }
};

// Of the host, with all its CPUs, or of one other device.
struct Energy {
  std::string name;
  double joules;
  bool is_measured;
  std::vector<PowerStep> power{};  // if it is measured: the mean between readings

  [[nodiscard]] std::string_view source() const { return is_measured ? "measured" : "modelled"; }
};

// The model's account of a stage on an FPGA, over the whole run. The three times overlap.
struct FpgaStage {
  int stage;
  std::string device;
  std::vector<std::string> kernels;
  double dma_seconds;
  PipelineWork work;
};

struct Report {
  // With other ranks. The seconds include waiting for them, and the rest counts what was sent.
  struct Exchanges {
    double seconds = 0, bytes = 0;
    std::int64_t messages = 0;
  };
  // Of measuring the ranks' balance.
  struct Round {
    double imbalance;  // the largest time over the mean
    bool moves = false;
    std::int64_t sent_bytes = 0;
  };

  double seconds = 0;  // of tasks and transfers, without set-up
  std::vector<Energy> energy;
  std::vector<DeviceReport> devices;
  std::vector<Transfer> transfers;
  std::vector<Event> events{};  // the first ones, if the run is very long
  Exchanges exchanges{};
  std::vector<Round> rounds{};
  std::vector<FpgaStage> fpga_stages{};
  std::vector<OpticalAccount> optical{};
  double emulation_seconds =
      0;                      // what the run really took, if an emulated device makes it modelled
  bool is_simulated = false;  // nothing ran
  bool is_modelled = false;   // nothing ran, or an emulated device did

  [[nodiscard]] std::string_view seconds_source() const {
    return is_modelled ? "modelled" : "measured";
  }

  [[nodiscard]] bool has_emulated_device() const {
    return std::any_of(devices.begin(), devices.end(),
                       [](const DeviceReport& used) { return used.device.emulated; });
  }

  // The FPGAs' stages; and if a device was emulated, all times and energies. `done` is the part of
  // the predicted tasks that ran.
  void take_from_model(Report predicted, double done);

  // It counts as measured only if every part is.
  [[nodiscard]] Energy total_energy() const {
    Energy total{"total", 0, true};
    for (const Energy& part : energy) {
      total.joules += part.joules;
      total.is_measured &= part.is_measured;
    }
    return total;
  }
};

// The simulator's account of the plan.
Report predicted_report(const Problem& problem, const Platform& platform, const Plan& plan);

}  // namespace taskrun
