#include "codelets/optical/harmonic_bases.hpp"

#include <mutex>
#include <numbers>
#include <numeric>
#include <random>

#include "codelets/spectral/recurrence.hpp"

namespace taskrun::optical {
namespace {

class Sphere : public Basis {
 protected:
  struct Row {
    double sine, cosine;
    double weight;  // of one of its points
    int cutoff;
    int start;
    const std::vector<Light>* roots;  // exp(i longitude), by point

    [[nodiscard]] int length() const { return static_cast<int>(roots->size()); }
    [[nodiscard]] Light wave(int m, int point) const { return (*roots)[m * point % length()]; }
  };

  explicit Sphere(const SphereShape& shape)
      : top_(std::min(shape.truncation, shape.stored_truncation)),
        stored_(shape.stored_truncation),
        grid_(shape.grid),
        layout_(shape.grid, shape.truncation) {}

  // A basis that only describes its work needs no tables.
  void fill_tables() const {
    std::call_once(has_tables_, [this] {
      int start = 0;
      for (const int length : grid_lengths()) {
        const auto row = static_cast<int>(rows_.size());
        const int north = std::min(row, 2 * grid_.rows() - 1 - row);
        const Latitude& latitude = grid_.latitudes()[north];
        std::vector<Light>& roots = roots_[length];
        for (auto point = static_cast<int>(roots.size()); point < length; ++point)
          roots.push_back(std::polar(1.0, 2 * std::numbers::pi * point / length));
        rows_.push_back({static_cast<double>(row == north ? latitude.sine : -latitude.sine),
                         static_cast<double>(latitude.cosine),
                         static_cast<double>(latitude.weight) / length, layout_.rows[north].cutoff,
                         start, &roots});
        start += length;
      }
      for (int m = 0; m <= top_; ++m)
        for (int n = m; n <= top_; ++n)
          epsilons_.push_back(static_cast<double>(spectral::epsilon(m, n)));
    });
  }

  [[nodiscard]] const std::vector<Row>& rows() const {
    fill_tables();
    return rows_;
  }

  [[nodiscard]] std::vector<int> grid_lengths() const {
    const std::vector<int> north = grid_.lengths();
    std::vector<int> all = north;
    all.insert(all.end(), north.rbegin(), north.rend());
    return all;
  }

  // Of the degrees from m to n. They are zero on a row that does not carry the order.
  [[nodiscard]] std::vector<double> legendre(const Row& row, int m, int n) const {
    std::vector<double> values(n - m + 1);
    if (m > row.cutoff) return values;
    values[0] = 1;
    for (int k = 1; k <= m; ++k) values[0] *= std::sqrt(1 + 0.5 / k) * row.cosine;
    const double* const epsilon = &epsilons_[start_of_order(m, top_) / 2];
    for (int l = 1; l <= n - m; ++l)
      values[l] =
          (row.sine * values[l - 1] - (l > 1 ? epsilon[l - 1] * values[l - 2] : 0)) / epsilon[l];
    return values;
  }

  [[nodiscard]] int place_of(int m, int n) const {
    return static_cast<int>(start_of_order(m, stored_)) + 2 * (n - m);
  }

  // Each coefficient has a fixed modulus, so that a few of them tell the norm. The steep spectrum
  // has the contrast between equator and poles that real fields have.
  [[nodiscard]] Field probe_spectrum(bool is_steep) const {
    Field spectrum(coefficients_of(stored_));
    std::mt19937_64 source(top_);
    std::uniform_real_distribution<double> angle(0, 2 * std::numbers::pi);
    for (int m = 0; m <= top_; ++m) {
      for (int n = std::max(m, 1); n <= top_; ++n) {
        const double size = !is_steep ? 1 : n == 2 && m == 0 ? 4 : std::pow(n, -1.7);
        const Light value = std::polar(size, angle(source));
        spectrum[place_of(m, n)] = m == 0 ? std::copysign(size, value.real()) : value.real();
        spectrum[place_of(m, n) + 1] = m == 0 ? 0 : value.imag();
      }
    }
    return spectrum;
  }

  int top_, stored_;
  Grid grid_;

 private:
  FourierLayout layout_;
  mutable std::once_flag has_tables_;
  mutable std::vector<Row> rows_;
  mutable std::map<int, std::vector<Light>> roots_;  // by length
  mutable std::vector<double> epsilons_;
};

// Its filters go by degree, and then by order, unless each has a whole degree.
class DirectBasis : public Sphere {
 public:
  DirectBasis(const SphereShape& shape, bool is_astigmatic, bool has_whole_degrees)
      : Sphere(shape), has_whole_degrees_(has_whole_degrees) {
    geometry = {grid_lengths(), is_astigmatic ? top_ + 1 : 0};
    filters = has_whole_degrees ? top_ + 1 : (top_ + 1) * (top_ + 2) / 2;
    real_filters = has_whole_degrees ? 0 : top_ + 1;
    outputs = coefficients_of(stored_);
  }

  [[nodiscard]] Projection projection(int filter) const override {
    const int n =
        has_whole_degrees_ ? filter : static_cast<int>((std::sqrt(8 * filter + 1) - 1) / 2);
    const int first = has_whole_degrees_ ? 0 : filter - n * (n + 1) / 2;
    Projection made{{geometry.is_astigmatic() ? geometry.filter_columns() : geometry.columns(),
                     geometry.rows()},
                    std::vector(has_whole_degrees_ || first > 0 ? 2 : 1, Image(grid_.points())),
                    {}};
    for (int m = first; m <= (has_whole_degrees_ ? n : first); ++m) add_order(m, n, made);
    return made;
  }

  [[nodiscard]] std::pair<Anomaly, double> image_and_mean(const Field& field) const override {
    double mean = 0;
    for (const Row& row : rows())
      mean += row.weight * std::reduce(&field[row.start], &field[row.start] + row.length());
    return {Anomaly(field, mean), mean};
  }

  void add_mean(double mean, Field& output) const override { output[0] = mean; }

  [[nodiscard]] Field probe_field(bool is_steep) const override {
    const Field spectrum = probe_spectrum(is_steep);
    Field field(grid_.points());
    for (const Row& row : rows()) {
      for (int m = 0; m <= std::min(top_, row.cutoff); ++m) {
        const std::vector<double> values = legendre(row, m, top_);
        const auto* const coefficients = reinterpret_cast<const Light*>(&spectrum[place_of(m, m)]);
        add_wave(row, m,
                 std::inner_product(values.begin(), values.end(), coefficients, Light()) *
                     (m == 0 ? 1.0 : 2.0),
                 field);
      }
    }
    return field;
  }

 private:
  // The real part of factor exp(i m longitude).
  static void add_wave(const Row& row, int m, Light factor, Image& image) {
    const int length = row.length();
    for (int point = 0, turn = 0; point < length;
         ++point, turn += m - (turn + m >= length ? length : 0)) {
      const Light root = (*row.roots)[turn];
      image[row.start + point] += factor.real() * root.real() - factor.imag() * root.imag();
    }
  }

  // The phases of a whole degree's orders keep the peaks of their sum low.
  void add_order(int m, int n, Projection& made) const {
    const Light phase =
        has_whole_degrees_ ? std::polar(1.0, std::numbers::pi * m * m / (n + 1)) : Light(1);
    for (int index = 0; index < geometry.rows(); ++index) {
      const Row& row = rows()[index];
      const double value = legendre(row, m, n).back();
      if (value == 0) continue;
      add_wave(row, m, value * phase, made.references[0]);
      if (m > 0) add_wave(row, m, value * phase * Light(0, 1), made.references[1]);
      Light* const pattern = &made.pattern.at(index, 0);
      if (has_whole_degrees_)
        pattern[m] = row.weight * value;
      else if (geometry.is_astigmatic())
        std::fill_n(pattern, made.pattern.columns, row.weight * value);
      else
        for (int point = 0; point < row.length(); ++point)
          pattern[point] = row.weight * value * row.wave(m, point);
    }
    made.targets.push_back({geometry.is_astigmatic() ? m : 0, place_of(m, n),
                            m == 0 ? -1 : place_of(m, n) + 1,
                            n == 0   ? 0.0
                            : m == 0 ? 1.0
                                     : 2.0});
  }

  bool has_whole_degrees_;
};

// A row of its image is an order. A filter's two points lie half of the grid apart, where their
// functions have little in common.
class InverseBasis : public Sphere {
 public:
  explicit InverseBasis(const SphereShape& shape) : Sphere(shape) {
    for (int m = 0; m <= top_; ++m) geometry.lengths.push_back(2 * (top_ - m + 1));
    outputs = grid_.points();
    filters =
        static_cast<int>(std::min<std::int64_t>(outputs / 2, std::numeric_limits<int>::max()));
  }

  [[nodiscard]] Projection projection(int filter) const override {
    Projection made{{geometry.columns(), geometry.rows()},
                    {functions_at(filter), functions_at(filter + filters)},
                    {{0, filter, filter + filters, 1}}};
    size_t at = 0;
    for (int m = 0; m <= top_; ++m)
      for (int column = 0; column < geometry.lengths[m]; ++column, ++at)
        made.pattern.at(m, column) = {made.references[0][at], -made.references[1][at]};
    return made;
  }

  [[nodiscard]] std::pair<Anomaly, double> image_and_mean(const Field& field) const override {
    Image image;
    for (int m = 0; m <= top_; ++m)
      image.insert(image.end(), &field[place_of(m, m)],
                   &field[place_of(m, m)] + geometry.lengths[m]);
    image[0] = 0;
    for (int n = 0; n <= top_; ++n) image[2 * n + 1] = 0;
    return {Anomaly(std::move(image), 0), field[0]};
  }

  void add_mean(double mean, Field& output) const override {
    for (double& value : output) value += mean;
  }

  [[nodiscard]] Field probe_field(bool is_steep) const override { return probe_spectrum(is_steep); }

 private:
  // What each coefficient but the mean adds to a grid point.
  [[nodiscard]] Image functions_at(int point) const {
    const Row& row = *std::prev(std::partition_point(
        rows().begin(), rows().end(), [point](const Row& one) { return one.start <= point; }));
    Image image;
    for (int m = 0; m <= top_; ++m) {
      const Light wave = m == 0 ? 1 : 2.0 * row.wave(m, point - row.start);
      for (const double value : legendre(row, m, top_))
        image.insert(image.end(), {value * wave.real(), -value * wave.imag()});
    }
    image[0] = 0;
    return image;
  }
};

}  // namespace

std::unique_ptr<Basis> direct_basis(const SphereShape& shape) {
  return std::make_unique<DirectBasis>(shape, false, false);
}

std::unique_ptr<Basis> astigmatic_basis(const SphereShape& shape, bool is_uniform) {
  return std::make_unique<DirectBasis>(shape, true, !is_uniform);
}

std::unique_ptr<Basis> inverse_basis(const SphereShape& shape) {
  return std::make_unique<InverseBasis>(shape);
}

}  // namespace taskrun::optical
