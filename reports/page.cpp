#include "reports/page.hpp"

#include <map>

#include "reports/figures.hpp"
#include "reports/svg.hpp"

namespace taskrun {
namespace {

constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<style>
body { font: 15px/1.45 sans-serif; color: #222; background: #fff; max-width: 980px; margin: 24px auto; padding: 0 16px }
h1, td { overflow-wrap: anywhere }
h2 { font-size: 18px; margin: 28px 0 6px; border-bottom: 1px solid #ddd }
h3, p { font-size: 14px; margin: 6px 0; color: #555 }
table { border-collapse: collapse }
th, td { text-align: left; vertical-align: top; padding: 2px 24px 2px 0 }
td:first-child { color: #555; white-space: nowrap }
figure { margin: 0; overflow-x: auto }
figure.output { display: inline-block; vertical-align: top; width: 480px; margin: 12px 6px 0 0; font-size: 13px }
</style>
)";

std::string table(const Rows& rows, bool has_header) {
  std::string html = "<table>\n";
  for (const std::vector<std::string>& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row)
      html += fmt::format("<{0}>{1}</{0}>", has_header && &row == rows.data() ? "th" : "td",
                          escaped(cell));
    html += "</tr>\n";
  }
  return html + "</table>\n";
}

std::string figure(const std::string& svg) { return "<figure>\n" + svg + "</figure>\n"; }

struct Figure {
  double value;
  std::string (*text)(double);
  std::string_view source;
};

// By label, in the order of the table.
std::vector<std::pair<std::string, Figure>> figures_of(const Report& report) {
  const std::string_view timed = report.seconds_source();
  std::vector<std::pair<std::string, Figure>> figures{
      {"time", {report.seconds, seconds_text, timed}}};
  figures.push_back(
      {"energy", {report.total_energy().joules, joules_text, report.total_energy().source()}});
  for (const Energy& part : report.energy)
    if (report.energy.size() > 1)
      figures.push_back({"energy of " + part.name, {part.joules, joules_text, part.source()}});
  for (const DeviceReport& used : report.devices)
    figures.push_back({used.title() + " busy", {used.busy_seconds, seconds_text, timed}});
  for (const Transfer& moved : report.transfers)
    figures.push_back(
        {moved.from + " to " + moved.to, {static_cast<double>(moved.bytes), bytes_text, timed}});
  return figures;
}

Rows comparison(const Summary& summary) {
  const auto listed = figures_of(summary.predicted);
  std::map<std::string, Figure> predicted(listed.begin(), listed.end());
  Rows rows{{"", "predicted", "this run", "source", "error of the prediction"}};
  for (const auto& [label, found] : figures_of(summary.report)) {
    const auto expected = predicted.extract(label);
    const double value = expected ? expected.mapped().value : 0;
    rows.push_back(
        {label, found.text(value), found.text(found.value), std::string(found.source),
         found.value > 0 ? fmt::format("{:+.1f}%", 100 * (value / found.value - 1)) : ""});
  }
  for (const auto& [label, unseen] : predicted)
    rows.push_back({label, unseen.text(unseen.value), unseen.text(0), "measured", ""});
  return rows;
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const auto byte = [&](size_t at) {
    return at < bytes.size() ? static_cast<unsigned char>(bytes[at]) : 0U;
  };
  std::string text;
  for (size_t bit = 0; bit < 8 * bytes.size(); bit += 6)
    text += digits[((byte(bit / 8) << 8 | byte(bit / 8 + 1)) >> (10 - bit % 8)) % digits.size()];
  return text.append((4 - text.size() % 4) % 4, '=');
}

std::string outputs_section(const Summary& summary) {
  if (summary.outputs.empty()) return "";
  Rows rows{{"", "least", "mean", "most", "unit", ""}};
  std::string pictures;
  for (const OutputView& view : summary.outputs) {
    const Buffer& buffer = summary.job.problem.buffers[view.buffer];
    rows.push_back({buffer.name, fmt::format("{:.6g}", view.least),
                    fmt::format("{:.6g}", view.mean), fmt::format("{:.6g}", view.most), buffer.unit,
                    buffer.description});
    if (view.picture)
      pictures += fmt::format(
          R"(<figure class="output"><figcaption><b>{0}</b>{1}: {2}</figcaption><img alt="{0}" src="data:image/png;base64,{3}"></figure>)",
          escaped(buffer.name), view.part_drawn, escaped(view.picture->axes),
          base64(view.picture->png));
  }
  return "<h2>Outputs</h2>\n" + table(rows, true) + pictures + "\n";
}

}  // namespace

std::string report_page(const Summary& summary) {
  const bool is_measured = !summary.report.is_modelled;
  const std::string title = escaped(fmt::format(
      "{} of {}", summary.report.is_simulated ? "Simulation" : "Run", summary.job.problem.name));
  std::string html = fmt::format("{0}<title>{1}</title>\n<h1>{1}</h1>\n{2}", head, title,
                                 table(summary_rows(summary), false));
  html += outputs_section(summary);
  if (is_measured)
    html += "<h2>Predicted beside measured</h2>\n" + table(comparison(summary), true);
  if (summary.job.problem.ranks() > 1)
    html +=
        fmt::format("<p>Below, all but the measured timeline are of rank {}'s first plan.</p>\n",
                    summary.job.problem.rank);
  html +=
      "<h2>Graph</h2>\n<p>Data flow from left to right. Point at a mark in any figure for its "
      "details.</p>\n" +
      figure(graph_figure(summary));
  html += "<h2>Timeline</h2>\n";
  if (is_measured) html += "<h3>Measured</h3>\n" + figure(timeline_figure(summary, summary.report));
  if (summary.job.plan.placement.manner == Manner::dynamic)
    html +=
        "<p>StarPU's own policy makes its own transfers. They are counted above, but not "
        "timed.</p>\n";
  html += "<h3>Predicted</h3>\n" + figure(timeline_figure(summary, summary.predicted));
  html += "<h2>Power</h2>\n" + figure(power_figure(summary));
  const std::string roofline = roofline_figure(summary);
  html += "<h2>Roofline</h2>\n";
  html +=
      roofline.empty()
          ? "<p>No task declares any flops.</p>\n"
          : fmt::format("<p>Flops and bytes are as the codelets declare them.{}</p>\n",
                        is_measured
                            ? " A device's measured time is shared among its codelets as predicted."
                            : "") +
                figure(roofline);
  return html + "</html>\n";
}

}  // namespace taskrun
