#include "reports/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace taskrun {
namespace {

std::string csv_cell(std::string cell) {
  double number = 0;
  const char* const end = cell.data() + cell.size();
  const bool is_number = std::from_chars(cell.data(), end, number).ptr == end;
  if (!is_number && cell.find_first_of("=+-@\t\r") <= cell.find_first_not_of(' '))
    cell.insert(cell.begin(), '\'');
  if (cell.find_first_of(",;\"\r\n") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace

void print_table(std::string_view heading, const Rows& rows) {
  if (rows.empty()) return;
  std::vector<size_t> widths(rows.front().size());
  for (const auto& row : rows)
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  fmt::print("{}:\n", heading);
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i)
      if (widths[i] > 0) line += fmt::format("  {:<{}}", row[i], widths[i]);
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

std::string csv_text(const Rows& rows) {
  std::string text;
  for (const auto& row : rows)
    for (const std::string& cell : row)
      text += csv_cell(cell) + (&cell == &row.back() ? "\n" : ",");
  return text;
}

}  // namespace taskrun
