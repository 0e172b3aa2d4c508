#include "runtime/files/grib_message.hpp"

#include "graphs/error.hpp"

#ifdef TASKRUN_ECCODES
#include <dlfcn.h>
#include <eccodes.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cmath>

#define ECCODES(function) reinterpret_cast<decltype(&function)>(dlsym(library(), #function))

namespace taskrun {
namespace {

// It is loaded only for GRIB, since it brings OpenMP, which under OMP_PROC_BIND ties the loading
// thread to one core.
void* library() {
  static void* const loaded = [] {
    cpu_set_t cpus;
    const bool has_cpus = sched_getaffinity(0, sizeof cpus, &cpus) == 0;
    void* const handle = dlopen(TASKRUN_ECCODES, RTLD_LAZY | RTLD_NODELETE);
    if (has_cpus) sched_setaffinity(0, sizeof cpus, &cpus);
    if (handle == nullptr) throw InputError("GRIB needs ecCodes: {}", dlerror());
    return handle;
  }();
  return loaded;
}

// Complex packing keeps the degrees up to 20 as they are. It multiplies the others by a power of
// n (n + 1), so that small ones keep more digits. ecCodes would fit that power, and abort or lose
// the large ones where a spectrum drops to noise. This is the highest that costs them at most a
// bit.
double power_for(std::span<const double> values, int truncation) {
  constexpr int first_packed = 21;
  constexpr double step = 0.125;
  std::vector<double> largest(std::max(truncation, first_packed) + 1);  // by degree
  for (int m = 0, at = 0; m <= truncation; ++m)
    for (int n = m; n <= truncation; ++n, at += 2)
      largest[n] = std::max({largest[n], std::abs(values[at]), std::abs(values[at + 1])});
  const double peak = *std::max_element(largest.begin() + first_packed, largest.end());
  double power = 1;
  for (int n = first_packed; n <= truncation; ++n)
    while (power > step &&
           largest[n] * std::pow(n * (n + 1.0) / (first_packed * (first_packed + 1)), power) >
               2 * peak)
      power -= step;
  return power;
}

class Message : public GribMessage {
 public:
  Message(codes_handle* handle, std::string origin)
      : handle_(handle, ECCODES(codes_handle_delete)), origin_(std::move(origin)) {}

  [[nodiscard]] double number(const char* key) const override {
    double value = 0;
    check(ECCODES(codes_get_double)(handle_.get(), key, &value), key);
    return value;
  }

  [[nodiscard]] std::string text(const char* key) const override {
    std::array<char, 1024> room{};
    size_t length = room.size();
    return ECCODES(codes_get_string)(handle_.get(), key, room.data(), &length) == 0 ? room.data()
                                                                                    : "";
  }

  [[nodiscard]] std::vector<double> numbers(const char* key) const override {
    size_t count = 0;
    check(ECCODES(codes_get_size)(handle_.get(), key, &count), key);
    std::vector<double> values(count);
    check(ECCODES(codes_get_double_array)(handle_.get(), key, values.data(), &count), key);
    return values;
  }

  void set(const char* key, long value) override {
    check(ECCODES(codes_set_long)(handle_.get(), key, value), key);
  }

  void replace(const GribGeometry& geometry, std::span<const double> values, long bits) override {
    codes_util_grid_spec layout{};
    codes_util_packing_spec packing{};
    packing.packing = CODES_UTIL_PACKING_USE_PROVIDED;
    packing.accuracy = CODES_UTIL_ACCURACY_USE_PROVIDED_BITS_PER_VALUES;
    packing.bitsPerValue = bits;
    std::vector<long> lengths;
    if (geometry.grid) {
      describe(*geometry.grid, layout, lengths);
      packing.packing_type = CODES_UTIL_PACKING_TYPE_GRID_SIMPLE;
    } else {
      layout.grid_type = CODES_UTIL_GRID_SPEC_SH;
      layout.truncation = geometry.truncation;
      packing.packing_type = CODES_UTIL_PACKING_TYPE_SPECTRAL_COMPLEX;
    }
    // This call fits a power whatever it is told, so it gets a flat spectrum.
    const std::vector<double> flat(geometry.grid ? 0 : values.size(), 1);
    int status = 0;
    codes_handle* const made = ECCODES(codes_grib_util_set_spec)(
        handle_.get(), &layout, &packing, 0, geometry.grid ? values.data() : flat.data(),
        values.size(), &status);
    check(made == nullptr && status == 0 ? CODES_INTERNAL_ERROR : status, "values");
    handle_.reset(made);
    if (geometry.grid) return;
    set("computeLaplacianOperator", 0);
    check(ECCODES(codes_set_double)(made, "laplacianOperator",
                                    power_for(values, geometry.truncation)),
          "laplacianOperator");
    set("bitsPerValue", bits);
    check(ECCODES(codes_set_double_array)(made, "values", values.data(), values.size()), "values");
  }

  [[nodiscard]] std::string_view bytes() const override {
    const void* start = nullptr;
    size_t length = 0;
    check(ECCODES(codes_get_message)(handle_.get(), &start, &length), "message");
    return {static_cast<const char*>(start), length};
  }

 private:
  void check(int status, const char* key) const {
    if (status != 0)
      throw InputError("{}: ecCodes fails on '{}': {}", origin_, key,
                       ECCODES(codes_get_error_message)(status));
  }

  static void describe(Grid grid, codes_util_grid_spec& layout, std::vector<long>& lengths) {
    const std::vector<int> north = grid.lengths();
    lengths.assign(north.begin(), north.end());
    lengths.insert(lengths.end(), north.rbegin(), north.rend());
    const auto [shortest, longest] = std::minmax_element(north.begin(), north.end());
    layout.N = grid.rows();
    layout.Nj = std::ssize(lengths);
    layout.latitudeOfFirstGridPointInDegrees = grid.latitudes().front().degrees();
    layout.latitudeOfLastGridPointInDegrees = -layout.latitudeOfFirstGridPointInDegrees;
    layout.longitudeOfLastGridPointInDegrees = 360 - 360.0 / *longest;
    if (*shortest == *longest && grid.kind() != Grid::Kind::octahedral) {
      layout.grid_type = CODES_UTIL_GRID_SPEC_REGULAR_GG;
      layout.Ni = *longest;
      layout.iDirectionIncrementInDegrees = 360.0 / *longest;
    } else {
      layout.grid_type = CODES_UTIL_GRID_SPEC_REDUCED_GG;
      layout.pl = lengths.data();
      layout.pl_size = layout.Nj;
    }
  }

  std::unique_ptr<codes_handle, int (*)(codes_handle*)> handle_;
  std::string origin_;
};

}  // namespace

std::unique_ptr<GribMessage> GribMessage::read(std::FILE* file, const std::string& origin) {
  int status = 0;
  if (codes_handle* const handle =
          ECCODES(codes_handle_new_from_file)(nullptr, file, PRODUCT_GRIB, &status))
    return std::make_unique<Message>(handle, origin);
  if (status == CODES_PREMATURE_END_OF_FILE) throw InputError("{}: is cut short", origin);
  if (status != 0)
    throw InputError("{}: is cut or damaged: {}", origin, ECCODES(codes_get_error_message)(status));
  return nullptr;
}

std::unique_ptr<GribMessage> GribMessage::blank(const std::string& origin, long edition) {
  codes_handle* const handle =
      ECCODES(codes_grib_handle_new_from_samples)(nullptr, edition == 1 ? "GRIB1" : "GRIB2");
  if (handle == nullptr) throw InputError("{}: ecCodes cannot find its samples", origin);
  auto message = std::make_unique<Message>(handle, origin);
  constexpr long no_centre = 255;
  if (edition == 1) message->set("deleteLocalDefinition", 1);
  message->set("centre", no_centre);
  message->set("dataDate", 19700101);
  message->set("dataTime", 0);
  return message;
}

}  // namespace taskrun

#else

namespace taskrun {

std::unique_ptr<GribMessage> GribMessage::read(std::FILE*, const std::string& origin) {
  return blank(origin, 2);
}

std::unique_ptr<GribMessage> GribMessage::blank(const std::string& origin, long) {
  throw InputError("{}: GRIB needs ecCodes, and this taskrun was built without it", origin);
}

}  // namespace taskrun

#endif
