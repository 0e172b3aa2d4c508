#include "codelets/gcr/hierarchy.hpp"
#include "codelets/gcr/krylov.hpp"
#include "codelets/gcr/modes.hpp"
#include "codelets/gcr/operator.hpp"
#include "codelets/mesh/declarations.hpp"

namespace taskrun {
namespace gcr {
namespace {

using enum Access;
using mesh::add_body;
using mesh::port_of;
using mesh::reaching;
using mesh::whole;

Port field(const char* name, Access access) { return port_of(name, access, {"level"}, ""); }
Port sums(Access access) { return port_of("sums", access, {"two"}, "over each column"); }
Port scalar(const char* name, Access access) { return mesh::small_port(name, access, {}, ""); }

// The second port has the modes, with room for a CPU to read past the last.
std::string fault_of_modes(const Call& call, double modes) {
  const double levels = mesh::levels_of(call);
  return modes <= levels &&
                 static_cast<double>(call.extents[1].points) >= modes * levels + mesh::most_lanes
             ? ""
             : "there are more modes than levels, or than the port 'shapes' has room for";
}

template <int port>
std::string check_modes(const Call& call) {
  return fault_of_modes(call, static_cast<double>(call.extents[port].rows));
}

void add_operator(Catalog& catalog) {
  const std::string source = "codelets/gcr/operator.hpp";
  const Port density = mesh::density_port(read);
  const Port terrain = mesh::terrain_port(read);
  const auto lines = [](Access access) {
    return port_of("lines", access, {"two", "level"}, "each column's tridiagonal system");
  };
  add_body<Density>(catalog, source,
                    {"gcr-density",
                     "a density that falls by e in 8 km",
                     {{terrain, mesh::density_port(write)}},
                     25});
  add_body<Gradient>(catalog, source,
                     {"gcr-gradient",
                      "density times the gradient of a potential",
                      {{reaching(field("potential", read)), density, terrain,
                        mesh::mass_flux_port("mass_flux", write)}},
                      52});
  add_body<Convergence>(
      catalog, source,
      {"gcr-convergence",
       "minus the divergence of a mass flux",
       {{reaching(mesh::mass_flux_port("mass_flux", read)), terrain, field("convergence", write)}},
       62});
  add_body<Coefficients>(catalog, source,
                         {"gcr-lines",
                          "the operator's vertical part, and the diagonal of the rest",
                          {{reaching(density), reaching(terrain), lines(write)}},
                          30});
  add_body<Jacobi>(catalog, source,
                   {"gcr-jacobi",
                    "p = r over the diagonal",
                    {{field("r", read), lines(read), field("p", write)}},
                    12});
  add_body<Factorise>(catalog, source,
                      {"gcr-factorise", "factorises the lines", {{lines(read_write)}}, 60});
  add_body<Line>(catalog, source,
                 {"gcr-line",
                  "solves the factorised lines for r",
                  {{field("r", read), lines(read), field("p", write)}},
                  24});
}

void add_modes(Catalog& catalog) {
  const std::string source = "codelets/gcr/modes.hpp";
  const Port density = mesh::density_port(read);
  const auto by_mode = [](const char* name, Access access) {
    return port_of(name, access, {"mode"}, "");
  };
  const auto shapes = [](Access access) {
    return mesh::small_port("shapes", access, {"shape"}, "of the vertical modes");
  };
  add_body<ColumnDensity>(catalog, source,
                          {"gcr-column-density",
                           "the density, summed over the levels",
                           {{density, by_mode("column_density", write)}, "mode"},
                           2});
  add_body<DensityMoments>(
      catalog, source,
      {"gcr-density-moments", "each column's mass and its moment", {{density, sums(write)}}, 4});
  add_body<Modes>(catalog, source,
                  {"gcr-modes",
                   "the vertical modes that suit the density",
                   {{whole(sums(read)), shapes(read_write)},
                    "",
                    [](const Call& call) { return fault_of_modes(call, call.arguments.back()); }},
                   1,
                   {{"modes", {}, "how many", ValueType::integer, {.min = 1}}}});
  add_body<ToModes>(
      catalog, source,
      {"gcr-to-modes",
       "their amplitudes in r",
       {{field("r", read), shapes(read), by_mode("amplitudes", write)}, "mode", check_modes<2>},
       2});
  add_body<AddModes>(
      catalog, source,
      {"gcr-add-modes",
       "adds them to p",
       {{by_mode("correction", read), shapes(read), field("p", read_write)}, "", check_modes<0>},
       8});
}

void add_krylov(Catalog& catalog) {
  const std::string source = "codelets/gcr/krylov.hpp";
  const auto list = [](const char* name, Access access) {
    return port_of(name, access, {"pair", "level"}, "");
  };
  const auto by_pair = [](const char* name, Access access) {
    return mesh::small_port(name, access, {"pair"}, "");
  };
  const auto squares = [](Access access) {
    return port_of("squares", access, {}, "over each column");
  };
  const auto products = [](Access access) {
    return port_of("products", access, {"pair"}, "over each column");
  };
  const Port history =
      mesh::small_port("residual_history", read_write, {"iteration"},
                       "the residual's norm over the first, after each iteration", "1");
  add_body<Moments>(catalog, source,
                    {"gcr-moments",
                     "the weighted sums of x squared and of x",
                     {{field("x", read), sums(write)}},
                     4});
  add_body<FirstSquares>(
      catalog, source,
      {"gcr-first-squares",
       "the weighted squares of r, and of the flow that it comes from",
       {{field("r", read), mesh::mass_flux_port("mass_flux", read), sums(write)}},
       14});
  add_body<Start>(catalog, source,
                  {"gcr-start",
                   "takes the first norm, and empties the list",
                   {{whole(sums(read)), history, scalar("first_norm", write),
                     scalar("iterations", write), scalar("used", write), scalar("slot", write)}},
                   1,
                   {{"least_first",
                     0.0,
                     "the least first norm, over that of the flow",
                     ValueType::real,
                     {0, 1}}}});
  add_body<Products>(
      catalog, source,
      {"gcr-products",
       "of q with the listed images",
       {{field("q", read), list("images", read), scalar("used", read), products(write)}, "pair"},
       3});
  add_body<Factors>(
      catalog, source,
      {"gcr-factors",
       "how much q has of each listed image",
       {{whole(products(read)), by_pair("per_norms", read), by_pair("factors", write)},
        "",
        [](const Call& call) {
          return std::string(call.extents[0].rows <= mesh::most_totals ? ""
                                                                       : "the list is too long");
        }},
       1});
  add_body<Orthogonalise>(
      catalog, source,
      {"gcr-orthogonalise",
       "takes that out of p and q, and lists them",
       {{field("p", read), field("q", read), field("r", read), by_pair("factors", read),
         scalar("used", read), scalar("slot", read), list("directions", read_write),
         list("images", read_write), sums(write)}},
       16});
  add_body<Length>(
      catalog, source,
      {"gcr-length",
       "the step that leaves the least residual",
       {{whole(sums(read)), mesh::small_port("residual_history", read, {"iteration"}, ""),
         scalar("slot", read), by_pair("per_norms", read_write), scalar("alpha", write)}},
       1});
  add_body<Advance>(catalog, source,
                    {"gcr-advance",
                     "takes that step",
                     {{list("directions", read), list("images", read), scalar("slot", read),
                       scalar("alpha", read), field("potential", read_write),
                       field("r", read_write), squares(write)}},
                     7});
  add_body<Progress>(
      catalog, source,
      {"gcr-progress",
       "notes the residual, and moves on in the list",
       {{whole(squares(read)), scalar("first_norm", read), history,
         scalar("iterations", read_write), scalar("used", write), scalar("slot", read_write),
         scalar("residual", write)},
        "",
        [](const Call& call) {
          return std::string(call.arguments.back() < static_cast<double>(call.extents[2].points)
                                 ? ""
                                 : "the history needs most_iterations + 1 entries");
        }},
       1,
       {{"k", {}, "the pairs in a full list", ValueType::integer, {1, mesh::most_totals}},
        {"most_iterations", {}, "that the history holds", ValueType::integer, {1, 1e7}}}});
  add_body<Residual>(catalog, source,
                     {"gcr-residual",
                      "a norm over the first",
                      {{whole(sums(read)), scalar("first_norm", read), scalar("residual", write)}},
                      1});
  add_body<Mean>(catalog, source,
                 {"gcr-mean", "a weighted mean", {{whole(sums(read)), scalar("mean", write)}}, 1});
  add_body<Shift>(catalog, source,
                  {"gcr-shift",
                   "removes it from the potential",
                   {{scalar("mean", read), field("potential", read_write)}},
                   1});

  // Of the list, an iteration touches 2.5 pairs of 4 to orthogonalise, and one to advance.
  const auto count_bytes = [&](const char* name, double fields, double of_each_pair) {
    Codelet& codelet = catalog.at(name);
    codelet.cost = [=, usual = codelet.cost](const Call& call, Cost& cost) {
      usual(call, cost);
      const auto is_shorter = [](Extent a, Extent b) { return a.rows < b.rows; };
      const auto values = static_cast<double>(std::ranges::max(call.extents, is_shorter).rows);
      cost.bytes = (fields * mesh::levels_of(call) + of_each_pair * values) *
                   static_cast<double>(call.extents.front().points *
                                       element_bytes(ElementType::real, call.precision));
    };
  };
  count_bytes("gcr-products", 1.5, 0.5);
  count_bytes("gcr-orthogonalise", 6, 1);
  count_bytes("gcr-advance", 6, 0);
}

void add_case(Catalog& catalog) {
  mesh::add_formula(
      catalog,
      {"gcr-hill",
       "a round hill of 3 km at 30 N, 90 W",
       {{port_of("hill", write, {}, "height of the ground", "m")}},
       100},
      [](const mesh::CaseCell& cell, int) {
        return 3000 *
               std::exp(-std::pow(mesh::angle_between(cell.point, {1.5 * pi, pi / 6}) / 0.2, 2));
      });
  mesh::add_formula(
      catalog,
      {"gcr-ambient",
       "a solid-body rotation of 20 m/s",
       {{port_of("u_ambient", write, {"level"}, "", "m s-1"),
         port_of("v_ambient", write, {"level"}, "", "m s-1")}},
       100,
       {{"alpha", 0.0, "between the axis of the rotation and the pole, in radians"}}},
      [](const mesh::CaseCell& cell, int port) {
        const auto [longitude, latitude] = cell.point;
        const double alpha = cell.own_argument(0);
        return 20 * (port == 0 ? std::cos(latitude) * std::cos(alpha) +
                                     std::sin(latitude) * std::cos(longitude) * std::sin(alpha)
                               : -std::sin(longitude) * std::sin(alpha));
      });
}

}  // namespace
}  // namespace gcr

void add_gcr_codelets(Catalog& catalog) {
  gcr::add_operator(catalog);
  gcr::add_modes(catalog);
  gcr::add_multigrid(catalog);
  gcr::add_krylov(catalog);
  gcr::add_case(catalog);
}

}  // namespace taskrun
