#include "runtime/files/inputs.hpp"

#include <fmt/format.h>

#include <map>

namespace taskrun {
namespace {

bool comes_from_files(const Buffer& buffer) { return buffer.is_input && !buffer.is_made_up; }

Grid grid_in(const Dataset& lengths) {
  constexpr std::int64_t plausible = 1 << 20;
  if (lengths.shape.size() != 1 || lengths.shape[0] > plausible)
    throw InputError("{}: has the shape [{}], but must list the lengths of a grid's rows",
                     lengths.origin, fmt::join(lengths.shape, ", "));
  std::vector<double> values(lengths.shape[0]);
  lengths.read({{0}, {values.size()}}, values.data());
  try {
    return Grid::with_rows(values);
  } catch (const InputError& error) {
    throw InputError("{}: {}", lengths.origin, error.what());
  }
}

}  // namespace

InputFiles::InputFiles(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    std::unique_ptr<ArrayFile> file = ArrayFile::open(name);
    paths_.push_back(file->path);
    auto* const messages = dynamic_cast<GribFile*>(file.get());
    if (messages != nullptr && grib_ != nullptr) {
      grib_->append(*messages);
      continue;
    }
    if (messages != nullptr) grib_ = messages;
    files_.push_back(std::move(file));
  }
}

const ArrayFile* InputFiles::file_with(const std::string& dataset) const {
  for (size_t index = files_.size(); index-- > 0;)
    if (files_[index]->find(dataset)) return files_[index].get();
  return nullptr;
}

std::unique_ptr<Dataset> InputFiles::find(const std::string& dataset) const {
  for (size_t index = files_.size(); index-- > 0;)
    if (auto found = files_[index]->find(dataset)) return found;
  return nullptr;
}

std::vector<const GribFile::Field*> InputFiles::messages_of(const std::string& dataset) const {
  if (grib_ == nullptr || file_with(dataset) != grib_) return {};
  return grib_->fields_of(dataset);
}

std::optional<InputFacts::Scalar> InputFiles::scalar(const std::string& dataset,
                                                     const std::string& unit) const {
  const auto found = find(dataset);
  if (!found) return std::nullopt;
  if (std::any_of(found->shape.begin(), found->shape.end(), [](auto size) { return size != 1; }))
    throw InputError("{}: has the shape [{}], but must be one value", found->origin,
                     fmt::join(found->shape, ", "));
  double value = 0;
  found->read(slabs_of(found->shape, {0, 1}).front().place, &value);
  if (Encoding(*found, unit).decode({&value, 1}) == 0)
    throw InputError("{} is missing: it holds the fill value {}", found->origin, value);
  return Scalar{value, found->origin};
}

std::optional<InputFacts::Shape> InputFiles::shape(const std::string& dataset) const {
  const auto found = find(dataset);
  if (!found) return std::nullopt;
  return Shape{found->shape, found->origin};
}

std::optional<InputFacts::Scalar> InputFiles::grid(const std::string& dataset) const {
  const auto found = find(dataset);
  if (!found) return std::nullopt;
  return Scalar{grid_in(*found).number(), found->origin};
}

std::string InputFiles::why_absent(const std::string& dataset) const {
  return files_.size() == 1 ? files_.front()->why_absent(dataset) : "";
}

std::string InputFiles::name() const {
  std::string names;
  for (const auto& file : files_) names += (names.empty() ? "" : ", ") + file->name;
  return names;
}

std::vector<std::string> InputFiles::dataset_names() const {
  std::vector<std::string> all;
  for (const auto& file : files_)
    for (std::string& dataset : file->dataset_names()) all.push_back(std::move(dataset));
  return all;
}

// Two grids can have the same number of points.
void InputFiles::check_grid(const std::string& dataset, const Dimension& dimension) const {
  const auto lengths = dimension.grid ? file_with(dataset)->find(row_lengths_dataset) : nullptr;
  if (!lengths) return;
  if (const Grid stated = grid_in(*lengths); stated != dimension.grid)
    throw InputError("{}: is on the grid {}, but must be on{}", lengths->origin, stated.name(),
                     dimension.origin.substr(1));
}

void InputFiles::check(const Problem& problem) const {
  std::map<int, Scalar> lengths;  // of repeating dimensions, on which the datasets must agree
  for (int index = 0; index < std::ssize(problem.buffers); ++index) {
    const Buffer& buffer = problem.buffers[index];
    if (!comes_from_files(buffer)) continue;
    for (const Dimension* const horizontal : {problem.horizontal(index), problem.nodes(index)})
      if (horizontal != nullptr) check_grid(buffer.dataset, *horizontal);
    const MatchedDataset dataset(find(buffer.dataset), problem, index);
    if (buffer.dimensions.empty()) continue;

    const Dimension& dimension = problem.dimensions[buffer.split_dimension()];
    const Scalar own{static_cast<double>(dataset.period()), dataset.origin()};
    const auto stated = dimension.dataset.empty() ? std::nullopt : scalar(dimension.dataset, "");
    const Scalar& length =
        lengths.emplace(buffer.split_dimension(), stated.value_or(own)).first->second;
    if (length.value != own.value)
      throw InputError("{}: has the wrong shape: {} along '{}', against {} in {}", own.origin,
                       own.value, dimension.name, length.value, length.origin);
  }
}

void InputFiles::check_values(const Problem& problem) const {
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer)
    if (comes_from_files(problem.buffers[buffer]))
      MatchedDataset(find(problem.buffers[buffer].dataset), problem, buffer).check_values();
}

void InputFiles::load(Execution& execution) const {
  const Problem& problem = execution.problem();
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer) {
    if (!comes_from_files(problem.buffers[buffer])) continue;
    const MatchedDataset dataset(find(problem.buffers[buffer].dataset), problem, buffer);
    const HostView view = execution.overwrite(buffer);
    const BlockLayout& layout = view.layout;
    // The padding repeats the first points, so that kernels meet only plausible numbers.
    const std::int64_t period = std::min(dataset.period(), layout.points);
    dataset.read([&](const FileSlab& slab, const double* from) {
      execution.engine().host_cpu().parallel_for(view.blocks.size(), [&](auto first, auto end) {
        view.visit([&](auto* to) {
          for_each_run(slab, period, layout, BlockRange{first, end}.shifted(view.blocks.first),
                       layout.blocks() * layout.width,
                       [&](auto in_buffer, auto in_slab, auto length) {
                         std::copy_n(from + in_slab, length, to + in_buffer);
                       });
        });
      });
    });
  }
}

}  // namespace taskrun
