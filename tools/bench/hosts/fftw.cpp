// Times direct and inverse bi-Fourier transforms by FFTW, with the linear truncation, and prints
// the median seconds of both together. Each field is reordered while it is in the cache.
//
//   bench-fftw NX NY FIELDS REPEATS THREADS
#include <fftw3.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "graphs/spectra.hpp"
#include "runtime/stopwatch.hpp"
#include "tools/bench/hosts/reordering.hpp"

int main(int argc, char** argv) {
  if (argc != 6) return 2;
  const int nx = std::atoi(argv[1]);
  const int ny = std::atoi(argv[2]);
  const size_t fields = std::atoi(argv[3]);
  const size_t threads = std::atoi(argv[5]);
  const std::vector<int> starts = taskrun::ellipse_starts((nx - 1) / 2, (ny - 1) / 2);
  const taskrun::Reordering order{nx, ny, (nx - 1) / 2, starts.data()};
  const size_t points = static_cast<size_t>(nx) * ny;
  const size_t half_reals = size_t{2} * ny * order.width();
  double* const grid = fftw_alloc_real(points * fields);
  double* const back = fftw_alloc_real(points * fields);
  double* const halves = fftw_alloc_real(half_reals * threads);
  std::vector<double> spectra(starts.back() * fields);
  const auto complex = [](double* reals) { return reinterpret_cast<fftw_complex*>(reals); };
  fftw_plan direct = fftw_plan_dft_r2c_2d(ny, nx, grid, complex(halves), FFTW_PATIENT);
  fftw_plan inverse = fftw_plan_dft_c2r_2d(ny, nx, complex(halves), back, FFTW_PATIENT);
  for (size_t at = 0; at < points * fields; ++at) grid[at] = static_cast<double>(at % 97);

  const auto for_each_field = [&](const auto& work) {
    std::vector<std::jthread> team;
    team.reserve(threads);
    for (size_t thread = 0; thread < threads; ++thread)
      team.emplace_back([&, thread] {
        for (size_t field = thread; field < fields; field += threads)
          work(field * points, &spectra[field * starts.back()], halves + thread * half_reals);
      });
  };
  std::printf("%g\n", taskrun::median_seconds(std::atoi(argv[4]), [&] {
                for_each_field([&](size_t start, double* spectrum, double* half) {
                  fftw_execute_dft_r2c(direct, grid + start, complex(half));
                  for (int m = 0; m <= order.mmax; ++m)
                    for (int n = 0; n < order.count(m); ++n) order.gather(half, spectrum, m, n);
                });
                for_each_field([&](size_t start, double* spectrum, double* half) {
                  for (int m = 0; m < order.width(); ++m)
                    for (int n = 0; n <= ny / 2; ++n) order.spread(spectrum, half, m, n);
                  fftw_execute_dft_c2r(inverse, complex(half), back + start);
                });
              }));
  return std::abs(back[0]) < 1000 ? 0 : 1;
}
