#include "runtime/files/grib_file.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "graphs/error.hpp"
#include "graphs/extension.hpp"
#include "graphs/spectra.hpp"

namespace taskrun {
namespace {

using Field = GribFile::Field;
using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

struct Meaning {
  std::string_view dataset;
  bool is_spectral;
  std::string_view description;
  std::array<long, 3> parameters;  // ECMWF's numbers, the usual one, and at 10 and 100 m; none: any
  std::string_view partner;        // which has the same levels and times
  bool follows_partner;
};

constexpr std::array<Meaning, 6> meanings{
    {{"spec", true, "spherical harmonics", {}, "", false},
     {"grid", false, "a Gaussian grid", {}, "", false},
     {"vor", true, "spherical harmonics of vorticity", {138}, "div", false},
     {"div", true, "spherical harmonics of divergence", {155}, "vor", true},
     {"u", false, "u on a Gaussian grid", {131, 165, 228246}, "v", false},
     {"v", false, "v on a Gaussian grid", {132, 166, 228247}, "u", true}}};

const Meaning* meaning_of(std::string_view dataset) {
  const auto* const found = std::ranges::find(meanings, dataset, &Meaning::dataset);
  return found == meanings.end() ? nullptr : found;
}

std::vector<const Field*> fields_with(const Meaning& meaning, const std::vector<Field>& all) {
  std::vector<const Field*> found;
  for (const Field& field : all)
    if (field.geometry.grid.has_value() != meaning.is_spectral &&
        (meaning.parameters[0] == 0 ||
         (field.parameter != 0 && std::ranges::count(meaning.parameters, field.parameter) > 0)))
      found.push_back(&field);
  return found;
}

File open_file(const std::string& path) {
  File file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) throw InputError("{}: {}", path, std::generic_category().message(errno));
  return file;
}

Grid grid_of(const GribMessage& message, bool is_reduced) {
  const double rows = message.number("Nj");
  if (rows != 2 * message.number("N") || rows > 2 * Grid::most_rows)
    throw InputError("has {} of the {} rows of its grid, but a transform needs the globe", rows,
                     2 * message.number("N"));
  const std::vector<double> lengths =
      is_reduced ? message.numbers("pl")
                 : std::vector(static_cast<size_t>(rows), message.number("Ni"));
  const Grid grid = Grid::with_rows(lengths);
  const double step = 360 / *std::max_element(lengths.begin(), lengths.end());
  const double first = message.number("longitudeOfFirstGridPointInDegrees");
  const double last = message.number("longitudeOfLastGridPointInDegrees");
  if (std::remainder(first, 360) != 0 || std::abs(std::remainder(last + step, 360)) > step / 2 ||
      message.number("numberOfDataPoints") != static_cast<double>(grid.points()))
    throw InputError("runs from {} to {} degrees east, but a transform needs the globe, from 0",
                     first, last);
  for (const char* const order :
       {"iScansNegatively", "jPointsAreConsecutive", "alternativeRowScanning"})
    if (message.text(order) == "1")
      throw InputError("has {} set, but its rows must run eastward", order);
  return grid;
}

GribGeometry geometry_of(const GribMessage& message) {
  const std::string type = message.text("gridType");
  if (type == "reduced_gg" || type == "regular_gg") return {grid_of(message, type == "reduced_gg")};
  if (type != "sh")
    throw InputError("has a grid of the type {}; taskrun transforms sh, regular_gg and reduced_gg",
                     type);
  const double truncation = message.number("J");
  if (message.number("K") != truncation || message.number("M") != truncation ||
      truncation > most_truncation)
    throw InputError(
        "has J = {}, K = {} and M = {}, but its truncation must be triangular, and at most {}",
        truncation, message.number("K"), message.number("M"), most_truncation);
  return {{}, static_cast<int>(truncation)};
}

void describe(const GribMessage& message, Field& field) {
  field.geometry = geometry_of(message);
  if (field.geometry.grid) {
    field.is_upside_down = message.number("jScansPositively") != 0;
    const std::string management = message.text("missingValueManagementUsed");
    if (message.number("bitmapPresent") != 0 || !(management.empty() || management == "0"))
      if (const double missing = message.number("numberOfMissing"); missing > 0)
        throw InputError("has {} missing values, but a transform needs every point", missing);
  }
  if (message.number("edition") == 2 &&
      message.number("offsetSection7") + message.number("section7Length") + 4 <
          message.number("totalLength"))
    throw InputError("holds several fields; grib_copy gives each a message of its own");
  field.parameter = std::lround(message.number("paramId"));
  field.name = message.text("shortName");
  field.unit = message.text("units");
  const std::string member = message.text("number");
  for (const Meaning& meaning : meanings)
    for (const auto& [index, height] : {std::pair(1, 10), {2, 100}})
      if (field.parameter != 0 && meaning.parameters[index] == field.parameter)
        field.height = height;
  const std::string level =
      field.height > 0 ? fmt::format("heightAboveGround {}", field.height)
                       : fmt::format("{} {}", message.text("typeOfLevel"), message.number("level"));
  field.level_and_time = fmt::format("{}, {} {:0>4} + {}{}", level, message.text("dataDate"),
                                     message.text("dataTime"), message.text("stepRange"),
                                     member.empty() || member == "0" ? "" : ", member " + member);
}

// ecCodes passes over all that does not start with "GRIB". Padding and bulletins' headers are
// short.
void refuse_lost_message(std::FILE* file, long start, long end, const std::string& origin) {
  constexpr long longest_header = 128;
  const long resume = std::ftell(file);
  std::fseek(file, start, SEEK_SET);
  std::string seen;
  for (long at = start; at < end && std::ssize(seen) <= longest_header; ++at)
    if (const int byte = std::fgetc(file); byte > 0) seen += static_cast<char>(byte);
  std::fseek(file, resume, SEEK_SET);
  if (std::ssize(seen) > longest_header)
    throw InputError("{}: does not start with 'GRIB', at byte {}", origin, start);
  if (seen == "G" || seen == "GR" || seen == "GRI") throw InputError("{}: is cut short", origin);
}

void refuse_mixture(const Field& first, const Field& field) {
  if (field.geometry != first.geometry)
    throw InputError(
        "{}: is {}, but {} is {}; a run takes one grid or truncation", field.origin(),
        field.geometry.name(),
        first.path == field.path ? fmt::format("message {}", first.number) : first.origin(),
        first.geometry.name());
}

class GribDataset : public Dataset {
 public:
  GribDataset(const Field& first, std::vector<std::int64_t> sizes) {
    origin = first.origin();
    shape = std::move(sizes);
    dimension_names.resize(shape.size());
  }

  [[nodiscard]] std::optional<std::string> text_attribute(const char*) const override {
    return std::nullopt;
  }
  [[nodiscard]] std::vector<double> number_attribute(const char*) const override { return {}; }
};

class RowLengths : public GribDataset {
 public:
  RowLengths(const Field& field, Grid grid)
      : GribDataset(field, {std::int64_t{2} * grid.rows()}), north_(grid.lengths()) {}

  void read(const Hyperslab& slab, double* values) const override {
    for (size_t row = slab.start[0]; row < slab.start[0] + slab.count[0]; ++row)
      *values++ = north_[std::min(row, 2 * north_.size() - 1 - row)];
  }

 private:
  std::vector<int> north_;
};

class Values : public GribDataset {
 public:
  Values(const std::vector<const Field*>& fields, const GribGeometry& geometry)
      : GribDataset(*fields.front(),
                    {std::ssize(fields), geometry.grid ? geometry.grid->points()
                                                       : coefficients_of(geometry.truncation)}),
        fields_(fields) {}

  void read(const Hyperslab& slab, double* values) const override {
    for (size_t index = slab.start[0]; index < slab.start[0] + slab.count[0]; ++index) {
      const Field& field = *fields_[index];
      std::vector<double> all = field.message()->numbers("values");
      if (std::ssize(all) != shape[1])
        throw InputError("{}: has {} values, but {} has {}", field.origin(), all.size(),
                         field.geometry.name(), shape[1]);
      if (field.geometry.grid && field.is_upside_down) turn_over(*field.geometry.grid, all);
      values = std::copy_n(all.data() + slab.start[1], slab.count[1], values);
    }
  }

 private:
  static void turn_over(Grid grid, std::vector<double>& values) {
    auto north = values.begin();
    auto south = values.end();
    for (const int length : grid.lengths()) {
      south -= length;
      std::swap_ranges(north, north + length, south);
      north += length;
    }
  }

  std::vector<const Field*> fields_;
};

}  // namespace

std::string Field::origin() const { return fmt::format("{}: message {}", path, number); }

std::unique_ptr<GribMessage> Field::message() const {
  const File file = open_file(path);
  std::fseek(file.get(), offset, SEEK_SET);
  std::unique_ptr<GribMessage> message = GribMessage::read(file.get(), origin());
  if (!message) throw InputError("{}: has gone from the file", origin());
  return message;
}

bool GribFile::is_named_so(const std::string& path) {
  return has_extension(path, {".grib", ".grib1", ".grib2", ".grb", ".grb1", ".grb2"});
}

GribFile::GribFile(const std::string& path) {
  const File file = open_file(path);
  for (long end = 0;;) {
    Field field{path, static_cast<int>(fields_.size()) + 1, end, {}, false, 0, 0, "", "", ""};
    const std::unique_ptr<GribMessage> message = GribMessage::read(file.get(), field.origin());
    const long start = message ? std::lround(message->number("offset"))
                               : static_cast<long>(std::filesystem::file_size(path));
    refuse_lost_message(file.get(), end, start, field.origin());
    if (!message) break;
    end = std::ftell(file.get());
    try {
      describe(*message, field);
    } catch (const InputError& error) {
      if (std::string_view(error.what()).starts_with(field.origin())) throw;
      throw InputError("{}: {}", field.origin(), error.what());
    }
    refuse_mixture(fields_.empty() ? field : fields_.front(), field);
    fields_.push_back(std::move(field));
  }
  if (fields_.empty()) throw InputError("{}: holds no GRIB message", path);
}

void GribFile::append(const GribFile& other) {
  const Field& added = other.fields_.front();
  for (const Field& field : fields_)
    if (field.geometry.grid.has_value() == added.geometry.grid.has_value())
      refuse_mixture(field, added);
  fields_.insert(fields_.end(), other.fields_.begin(), other.fields_.end());
  name += ", " + other.name;
}

std::vector<const Field*> GribFile::fields_of(const std::string& dataset) const {
  const Meaning* const meaning = meaning_of(dataset);
  if (meaning == nullptr) return {};
  std::vector<const Field*> own = fields_with(*meaning, fields_);
  if (!meaning->follows_partner || own.empty()) return own;
  const std::vector<const Field*> partners = fields_with(*meaning_of(meaning->partner), fields_);
  if (partners.empty()) return own;

  std::multimap<std::string_view, const Field*> waiting;
  for (const Field* field : own) waiting.emplace(field->level_and_time, field);
  const auto lonely = [](const Field& field, std::string_view wanted) {
    return InputError("{}: {} at {} has no '{}' of that level and time", field.origin(), field.name,
                      field.level_and_time, wanted);
  };
  own.clear();
  for (const Field* partner : partners) {
    const auto found = waiting.lower_bound(partner->level_and_time);
    if (found == waiting.end() || found->first != partner->level_and_time)
      throw lonely(*partner, dataset);
    own.push_back(waiting.extract(found).mapped());
  }
  if (!waiting.empty()) throw lonely(*waiting.begin()->second, meaning->partner);
  return own;
}

std::vector<std::string> GribFile::dataset_names() const {
  std::vector<std::string> names;
  for (const Meaning& meaning : meanings)
    if (!fields_with(meaning, fields_).empty()) names.emplace_back(meaning.dataset);
  return names;
}

std::unique_ptr<Dataset> GribFile::find(const std::string& dataset) const {
  const bool wants_lengths = dataset == row_lengths_dataset;
  const std::vector<const Field*> fields = fields_of(wants_lengths ? "grid" : dataset);
  if (fields.empty()) return nullptr;
  const GribGeometry& geometry = fields.front()->geometry;
  if (wants_lengths && geometry.grid)
    return std::make_unique<RowLengths>(*fields.front(), *geometry.grid);
  return std::make_unique<Values>(fields, geometry);
}

std::string GribFile::why_absent(const std::string& dataset) const {
  const Meaning* const meaning = meaning_of(dataset);
  const Field& first = fields_.front();
  if (meaning == nullptr)
    return fmt::format(
        "{}: there is no dataset '{}'; GRIB gives only spec, vor, div, grid, u and v", name,
        dataset);
  return fmt::format("{}: is {} at {}, and no message has what '{}' needs: {}", first.origin(),
                     first.name, first.geometry.name(), dataset, meaning->description);
}

std::optional<long> grib_parameter_of(const std::string& dataset) {
  const Meaning* const meaning = meaning_of(dataset);
  if (meaning == nullptr || meaning->parameters[0] == 0) return std::nullopt;
  return meaning->parameters[0];
}

}  // namespace taskrun
