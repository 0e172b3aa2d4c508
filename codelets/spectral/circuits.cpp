#include "codelets/spectral/circuits.hpp"

#include <map>

#include "codelets/spectral/fft_plan.hpp"
#include "codelets/spectral/legendre_chip.hpp"
#include "codelets/spectral/lines_chip.hpp"
#include "codelets/spectral/recurrence.hpp"

namespace taskrun::spectral {
namespace {

int sum_of_prime_factors(int number) {
  int sum = 0;
  for (int factor = 2; number > 1; ++factor)
    for (; number % factor == 0; number /= factor) sum += factor;
  return sum;
}

template <class Real>
std::vector<Table> tables_of(const std::vector<Lines>& passes) {
  std::vector<LinesShape> shapes;
  std::vector<RootedPair> pairs;
  std::vector<Complex<double>> roots;
  std::map<int, int> first_roots;  // by length
  for (const Lines& lines : passes) {
    const auto first = static_cast<int>(pairs.size());
    for (const LinePair& pair : lines.pairs) {
      const auto [start, is_new] = first_roots.emplace(pair.length, roots.size());
      for (int k = 0; is_new && k < pair.length; ++k)
        roots.push_back(root_of_unity(k, pair.length));
      pairs.push_back({pair, start->second});
    }
    shapes.push_back({first, static_cast<int>(pairs.size()), lines.are_interleaved ? 2 : 1,
                      lines.field_points, lines.field_waves});
  }
  return {table_of(shapes), table_of(pairs), table_of(rounded<Real>(roots))};
}

template <class Pattern, class Real, size_t ports>
Circuit lines_circuit(const CircuitCall& call, const std::vector<Lines>& passes) {
  constexpr int moving_cycles = 4;  // a port moves a real in each
  constexpr int complex_multiply_add = 8;
  Circuit circuit = circuit_over_reals<Pattern, Real, ports, LinesShape, RootedPair, Complex<Real>>(
      "codelets/spectral/lines_chip.hpp", call);
  for (const Lines& lines : passes) {
    for (const LinePair& pair : lines.pairs) {
      const double terms = circuit.points * pair.length;
      circuit.build.store = std::max(circuit.build.store, pair.length);
      circuit.cycles += terms * (sum_of_prime_factors(pair.length) + moving_cycles);
      circuit.operations += terms * sum_of_prime_factors(pair.length) * complex_multiply_add;
      circuit.table_bytes += terms * sizeof(Complex<Real>);
    }
  }
  circuit.tables = [passes](Device&) { return tables_of<Real>(passes); };
  return circuit;
}

std::vector<Table> tables_of(Device& device, const LegendreShape& shape, Direction direction,
                             Precision precision) {
  const std::shared_ptr<const Recurrence> recurrence =
      device.shared(shape.name_of_tables(precision), [&] {
        return std::make_shared<Recurrence>(device, shape.grid, shape.truncation, precision);
      });
  const std::vector<FourierRow>& waves = recurrence->layout.rows;
  const std::vector<double> factors = recurrence->row_factors(direction, shape.is_vector);
  std::vector<RowOnChip> rows;
  rows.reserve(factors.size());
  for (size_t row = 0; row < factors.size(); ++row)
    rows.push_back({row < waves.size() ? waves[row] : FourierRow{-1, -1, 0, 0},
                    recurrence->squared_sines[row], factors[row],
                    factors[row] * recurrence->sines[row]});
  return {table_of(OrdersShape{shape.truncation, shape.stored_truncation, shape.highest_degree(),
                               recurrence->bands, recurrence->layout.reals}),
          table_of(rows),
          table_of(recurrence->steps),
          table_of(recurrence->first_steps),
          table_of(recurrence->starting_steps),
          table_of(recurrence->starts)};
}

}  // namespace

// The count leaves out that bands near the poles start late.
template <class Real, Direction direction>
Circuit legendre_circuit(const CircuitCall& call, const LegendreShape& shape) {
  constexpr double operations_of_a_step = 12;
  constexpr double flops_of_a_step = 8;  // as legendre_flops counts
  Circuit circuit = circuit_over_reals<LegendreOnChip<Real, direction>, Real, 2, OrdersShape,
                                       RowOnChip, RecurrenceStep, int, int, BandStart>(
      "codelets/spectral/legendre_chip.hpp", call);
  const double steps =
      circuit.points * legendre_flops(shape.grid, shape.truncation) / flops_of_a_step;
  const double visits = circuit.points * (shape.truncation + 1) * shape.grid.rows();
  circuit.build.store = steps_to(shape.truncation + 1, 0) + 1;
  circuit.cycles = steps + (circuit.port_bytes[0] + circuit.port_bytes[1]) / sizeof(Real);
  circuit.operations = steps * operations_of_a_step;
  circuit.table_bytes = visits * (sizeof(RowOnChip) + double{sizeof(BandStart)} / band_rows);
  circuit.tables = [shape](Device& device) {
    return tables_of(device, shape, direction, precision_of<Real>);
  };
  return circuit;
}

template <class Real, Direction direction>
Circuit fourier_circuit(const CircuitCall& call, const Lines& lines) {
  return lines_circuit<FourierOnChip<Real, direction>, Real, 2>(call, {lines});
}

template <class Real, Direction direction>
Circuit area_circuit(const CircuitCall& call, const Lines& rows, const Lines& columns) {
  Circuit circuit = lines_circuit<AreaOnChip<Real, direction>, Real, 3>(call, {rows, columns});
  circuit.port_bytes.back() =
      2 * circuit.points * static_cast<double>(rows.field_waves) * sizeof(Real);
  return circuit;
}

#define INSTANTIATE(Real, direction)                                                            \
  template Circuit legendre_circuit<Real, direction>(const CircuitCall&, const LegendreShape&); \
  template Circuit fourier_circuit<Real, direction>(const CircuitCall&, const Lines&);          \
  template Circuit area_circuit<Real, direction>(const CircuitCall&, const Lines&, const Lines&)
INSTANTIATE(float, Direction::inverse);
INSTANTIATE(float, Direction::direct);
INSTANTIATE(double, Direction::inverse);
INSTANTIATE(double, Direction::direct);

}  // namespace taskrun::spectral
