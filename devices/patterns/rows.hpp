// The rows pattern, for codelets that take fields: a body is a plain struct with `rows` rows of
// length(row) elements in each field, and its operator()(field, row, index) handles one of them, in
// any order. Each device's runner is instantiated beside the codelet, by that device's compiler.
#pragma once

#include "devices/choose_runner.hpp"

namespace taskrun {

template <Isa isa, class Body>
void run_rows_on_cpu(const Body& body, BlockRange fields, BlockRange rows, Stream);

template <class Body>
void run_rows_on_cuda(const Body& body, BlockRange fields, BlockRange rows, Stream stream);

template <class Body>
class RowsRunner {
 public:
  explicit RowsRunner(Device& device)
      : device_(device), run_(TASKRUN_CHOOSE_RUNNER(device, run_rows, Body)) {}

  void operator()(const Body& body, BlockRange fields, Stream stream) const {
    if (body.rows <= 0) return;
    if (device_.info().kind != DeviceKind::cpu) return run_(body, fields, {0, body.rows}, stream);
    constexpr std::int64_t rows_in_a_piece = 64;
    device_.share_out(
        fields.size(), divide_up(body.rows, rows_in_a_piece), [&](Device::Piece piece) {
          const std::int64_t field = fields.first + piece.group;
          const std::int64_t row = piece.index * rows_in_a_piece;
          run_(body, {field, field + 1},
               {row, std::min<std::int64_t>(row + rows_in_a_piece, body.rows)}, stream);
        });
  }

 private:
  Device& device_;
  void (*run_)(const Body&, BlockRange, BlockRange, Stream);
};

}  // namespace taskrun
