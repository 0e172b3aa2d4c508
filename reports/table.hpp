// Rows of text, for a terminal or a spreadsheet.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace taskrun {

using Rows = std::vector<std::vector<std::string>>;

// With the columns lined up, under a heading. Empty columns take no room.
void print_table(std::string_view heading, const Rows& rows);

// RFC 4180. A cell that a spreadsheet would take for a formula gets an apostrophe before it.
std::string csv_text(const Rows& rows);

}  // namespace taskrun
