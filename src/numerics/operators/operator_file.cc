#include <utility>

#include "io/atomic_file.h"
#include "io/bytes.h"
#include "io/envelope.h"
#include "io/stored_matrix.h"
#include "linalg/dense.h"
#include "numerics/operators/checks.h"
#include "numerics/operators/low_rank.h"
#include "numerics/operators/report.h"

namespace rankstream {
namespace operators {
namespace {

using io::Json;
using io::word_from;

std::optional<double> number_or_none(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<double>());
}

ConvertReport report_from(const Json& json, std::string_view source) {
  const auto real = [&](const char* key) { return json.at(key).get<double>(); };
  const auto count = [&](const char* key) { return io::count_from(json.at(key)); };
  return {.tolerance = number_or_none(json.at("tolerance")),
          .error = real("error"),
          .tolerance_met = json.at("tolerance_met").is_null()
                               ? std::nullopt
                               : std::optional(json["tolerance_met"].get<bool>()),
          .evidence = word_from<Evidence>(json.at("evidence"), source),
          .scope = json.at("scope").get<std::string>(),
          .form = word_from<Form>(json.at("form"), source),
          .rank = count("rank"),
          .rank_lower_bound = count("rank_lower_bound"),
          .points = count("points"),
          .checked_points = count("checked_points"),
          .net_radius = real("net_radius"),
          .worst_slice_error = real("worst_slice_error"),
          .measured_error = real("measured_error"),
          .relative_error = real("relative_error"),
          .growth = real("growth"),
          .alpha = number_or_none(json.at("alpha")),
          .original_contraction = number_or_none(json.at("original_contraction")),
          .contraction_estimated = json.at("contraction_estimated").get<bool>(),
          .fixed_point_bound = number_or_none(json.at("fixed_point_bound"))};
}

Region region_from(io::TensorFile& file, const Json& json, const LowRankOperator::Contents& op,
                   const std::string& source) {
  Region::Layout layout{
      .center = io::take_matrix(file, "center", op.atoms.left.rows, op.atoms.right.rows, source),
      .box = json.at("box").get<bool>(),
      .radius = json.at("radius").get<double>(),
      .nodes = op.report.points};
  layout.anchors = io::take_matrix(file, "anchors", {}, layout.center.values.size(), source);
  for (const Json& count : json.at("grid")) layout.grid.push_back(io::count_from(count));
  const std::size_t anchors = layout.anchors.rows;
  if (layout.box && layout.grid.empty())
    layout.listed = io::take_matrix(file, "nodes", layout.nodes, anchors, source);
  const bool netted = layout.grid.empty() || (layout.box && layout.grid.size() == anchors &&
                                              entries(layout.grid) == layout.nodes);
  const bool sized = layout.box ? layout.radius > 0 && anchors <= layout.center.values.size()
                                : layout.radius >= 0 && layout.nodes <= anchors;
  if (!netted || !sized || layout.nodes == 0)
    refuse("{}: its domain does not fit its tensors. Make the file again.", source);
  return Region(std::move(layout));
}

}  // namespace

LowRankOperator::Contents operator_from_file(io::TensorFile file, const std::string& source) {
  return io::reading_metadata(source, [&] {
    const Json json = io::open_envelope(file, "operator", source);
    LowRankOperator::Contents op{.decay = json.at("decay").get<double>(),
                                 .weight_offset = number_or_none(json.at("weight_offset")),
                                 .nonexpansive = json.at("nonexpansive").get<bool>(),
                                 .maps_solution = json.at("maps_solution").get<bool>(),
                                 .fingerprint = json.at("fingerprint").get<Fingerprint>(),
                                 .report = report_from(json.at("report"), source)};
    const std::size_t rank = op.report.rank;
    op.atoms = {io::take_matrix(file, "left", {}, rank, source),
                io::take_matrix(file, "right", {}, rank, source)};
    const std::array table_rows{op.report.points, rank, rank + 1};
    op.table = io::take_matrix(file, "table", table_rows[static_cast<std::size_t>(op.report.form)],
                               rank, source);
    op.region = region_from(file, json.at("domain"), op, source);
    return op;
  });
}

}  // namespace operators

LowRankOperator operators::open_operator(io::TensorFile file, const std::string& source,
                                         std::optional<Operator> original) {
  LowRankOperator::Contents op = operator_from_file(std::move(file), source);
  if (original) {
    const Matrix& center = op.region.layout().center;
    const bool same_shape = original->rows == 0 ||
                            (original->rows == center.rows && original->columns == center.columns);
    if (!same_shape || linalg::distance(operators::fingerprint(*original, center), op.fingerprint) >
                           1e-7 * op.fingerprint[0] + 1e-13 * linalg::length(center.values)) {
      refuse(
          "{}: was converted from another problem, or from this one before its data or step "
          "changed. Convert it again.",
          source);
    }
  }
  op.original = std::move(original);
  return LowRankOperator(std::make_shared<const LowRankOperator::Contents>(std::move(op)));
}

LowRankOperator LowRankOperator::load(const std::filesystem::path& path,
                                      std::optional<Operator> original) {
  return operators::open_operator(io::read_safetensors(path), io::source_name(path),
                                  std::move(original));
}

io::TensorFile operators::to_file(const LowRankOperator::Contents& op) {
  const operators::Region::Layout& layout = op.region.layout();
  io::TensorFile file{
      .tensors = {{"left", io::stored(op.atoms.left)},
                  {"right", io::stored(op.atoms.right)},
                  {"table", io::stored(op.table)}},
      .metadata = io::seal_envelope(
          "operator",
          {{"decay", op.decay},
           {"weight_offset", io::json_of(op.weight_offset)},
           {"nonexpansive", op.nonexpansive},
           {"maps_solution", op.maps_solution},
           {"fingerprint", op.fingerprint},
           {"domain", {{"box", layout.box}, {"radius", layout.radius}, {"grid", layout.grid}}},
           {"report", operators::lasting_report(op)}})};
  file.tensors["center"] = io::stored(layout.center);
  file.tensors["anchors"] = io::stored(layout.anchors);
  if (layout.listed.rows > 0) file.tensors["nodes"] = io::stored(layout.listed);
  return file;
}

void LowRankOperator::save(const std::filesystem::path& path) const {
  io::write_file(path, io::format_safetensors(operators::to_file(*contents_)));
}

}  // namespace rankstream
