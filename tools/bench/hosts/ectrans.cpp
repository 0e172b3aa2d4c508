// Times ecTrans's inverse and direct transforms, and prints the median seconds of both together.
//
//   bench-ectrans GRID TRUNCATION FIELDS REPEATS [FILE]
//
// FILE holds the spectral fields as doubles, and gets the grid and then the spectra that come back.
#include <ectrans/transi.h>

#include <cstdio>
#include <fstream>

#include "graphs/error.hpp"
#include "graphs/grid.hpp"
#include "runtime/stopwatch.hpp"

namespace {

void check(int status) {
  if (status != TRANS_SUCCESS) throw taskrun::RunError("{}", trans_error_msg(status));
}

// ecTrans has the fields innermost.
std::vector<double> transposed(const std::vector<double>& values, size_t rows) {
  std::vector<double> turned(values.size());
  const size_t length = values.size() / rows;
  for (size_t at = 0; at < values.size(); ++at)
    turned[at % length * rows + at / length] = values[at];
  return turned;
}

std::streamsize bytes_of(const std::vector<double>& values) {
  return static_cast<std::streamsize>(values.size() * sizeof(double));
}

void run(const std::vector<std::string>& words) {
  const std::vector<int> north = taskrun::Grid::named(words.at(1)).lengths();
  std::vector<int> lengths = north;
  lengths.insert(lengths.end(), north.rbegin(), north.rend());
  const int fields = std::stoi(words.at(3));
  check(trans_use_mpi(0));
  check(trans_init());
  Trans_t transform{};
  check(trans_new(&transform));
  check(trans_set_resol(&transform, static_cast<int>(lengths.size()), lengths.data()));
  check(trans_set_trunc(&transform, std::stoi(words.at(2))));
  transform.flt = 0;
  check(trans_setup(&transform));

  std::vector<double> spectra(static_cast<size_t>(transform.nspec2) * fields, 1);
  std::vector<double> back(spectra.size());
  std::vector<double> grid(static_cast<size_t>(transform.ngptot) * fields);
  const bool has_file = words.size() > 5;
  if (has_file)
    std::ifstream(words[5], std::ios::binary)
        .read(reinterpret_cast<char*>(spectra.data()), bytes_of(spectra));
  spectra = transposed(spectra, fields);
  const double seconds = taskrun::median_seconds(std::stoi(words.at(4)), [&] {
    InvTrans_t inverse = new_invtrans(&transform);
    DirTrans_t direct = new_dirtrans(&transform);
    inverse.nscalar = direct.nscalar = fields;
    inverse.rspscalar = spectra.data();
    direct.rgp = inverse.rgp = grid.data();
    direct.rspscalar = back.data();
    check(trans_invtrans(&inverse));
    check(trans_dirtrans(&direct));
  });
  fmt::print("{}\n", seconds);
  if (!has_file) return;
  back = transposed(back, transform.nspec2);
  std::ofstream(words[5], std::ios::binary)
      .write(reinterpret_cast<char*>(grid.data()), bytes_of(grid))
      .write(reinterpret_cast<char*>(back.data()), bytes_of(back));
}

}  // namespace

int main(int argc, char** argv) try {
  run({argv, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench-ectrans: %s\n", error.what());
  return 1;
}
