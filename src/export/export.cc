#include "export/export.h"

#include <cmath>

#include "core/warnings.h"
#include "export/pieces.h"
#include "io/atomic_file.h"
#include "io/envelope.h"
#include "io/unicode.h"
#include "model/bounds.h"

namespace rankstream {
namespace exporting {
namespace {

// Two exported networks can then be linked into one program.
std::string c_prefix(const std::filesystem::path& path) {
  std::string prefix = path.stem().string();
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  for (char& c : prefix) {
    if (!is_letter(c) && !is_digit(c)) c = '_';
  }
  return !prefix.empty() && is_letter(prefix[0]) ? prefix : "model_" + prefix;
}

io::Json saved_report(const Network::Contents& network) {
  return network.report.empty() ? io::Json::object() : io::Json::parse(network.report);
}

// The statement has only numbers and fixed words, so it is safe in any comment.
ExportReport restate(const Network::Contents& network, double added, std::string_view arithmetic,
                     bool same_arithmetic = false) {
  const io::Json saved = saved_report(network);
  if (network.domain.empty() || !saved.contains("norm") || !saved.at("error").is_number())
    return {};
  // A float32 proof has counted the layers' rounding already.
  const bool covered = same_arithmetic && network.precision == Precision::float32;
  const bool l1 = saved["norm"] == "l1";
  double spread = covered ? 0 : added;
  for (const Variable& variable : network.domain)
    spread *= l1 ? variable.upper - variable.lower : 1;
  const double proved = saved["error"].get<double>();
  const char* evidence =
      name_of(value_named<Evidence>(saved.value("evidence", "")).value_or(Evidence::measured));
  const std::string place = saved.value("table", false) ? "the table's rows" : "the domain";
  // Printing rounds to the nearest, and a bound may only round up.
  const auto up = [](double bound) { return fmt::format("{:.6g}", bound * (1 + 1e-5)); };
  if (saved.value("relative", false) && spread > 0) {
    return {{},
            added,
            fmt::format("On {}, {}, the error is at most {} of the function's size ({}), plus {}.",
                        place, arithmetic, up(proved), evidence, up(added))};
  }
  const double error = (proved + spread) * (spread > 0 ? 1 + 1e-15 : 1);
  const char* kind = saved.value("relative", false) ? "relative " : "";
  std::string statement = fmt::format("On {}, {}, the {}error is at most {} ({}).", place,
                                      arithmetic, l1 ? "L1 " : kind, up(error), evidence);
  if (saved.value("side", "both") != "both" && spread > 0 && saved.at("tolerance_met") != false)
    statement += fmt::format(" It may cross to the wrong side by {}.", up(added));
  return {error, added, statement};
}

// A bound on the whole domain holds at whatever inputs a type has. But a table's rows and an
// integral lie between those, so the input's rounding counts: at its worst, or on average.
double moved_by_input(const Network::Contents& network, const model::Polyline& line, double step) {
  const io::Json saved = saved_report(network);
  if (saved.value("table", false)) return line.steepest() * step;
  double variation = 0;
  for (std::size_t i = 0; i < line.pieces(); ++i) variation += std::abs(line.y[i + 1] - line.y[i]);
  return saved.value("norm", "") == "l1" ? 2 * variation * step / (line.x.back() - line.x.front())
                                         : 0;
}

ExportReport export_pieces(const Network::Contents& network, const std::filesystem::path& path,
                           const std::string& extension, const ExportOptions& options) {
  const auto line =
      network.domain.size() == 1 ? model::to_polyline(network, network.domain[0]) : std::nullopt;
  if (!line) {
    refuse(
        "{}: is not piecewise linear in one variable on a known domain, which .csv, .lp and "
        "`lookup` need. Make it with `rankstream approximate`, or export .onnx or .c.",
        network.source);
  }
  if (extension == ".csv") {
    io::write_file(path, to_breakpoints(*line, features::feature_names(network.preprocessing)[0],
                                        network.preprocessing.schema.target_names[0]));
    return restate(network, line->slop, "with exact interpolation");
  }
  if (extension == ".lp") {
    // The file holds differences of neighbours, each rounded once.
    const double rounded = 0x1p-52 * line->steepest() * (line->x.back() - line->x.front());
    const ExportReport report =
        restate(network, line->slop + rounded, "apart from the solver's tolerances");
    io::write_file(path, fmt::format("\\ y is a piecewise-linear function of x.\n\\ {}\n{}",
                                     report.statement, to_lp(*line)));
    return report;
  }
  const bool fixed = options.lookup == Lookup::fixed16;
  const Written written = (fixed ? to_fixed_lookup : to_float_lookup)(
      *line, options.outside.value_or(Outside::clamp), c_prefix(path));
  const double moved = moved_by_input(network, *line, written.input_step);
  const char* inputs = fixed ? "at every 16-bit input" : "at every float input";
  const ExportReport report =
      restate(network, line->slop + written.added_error + moved,
              moved > 0 ? "with the input rounded to the function's type" : inputs);
  io::write_file(path, fmt::format("/* A look-up function exported by rankstream {}, for the "
                                   "domain {} to {}. C99.\n * {}\n */\n{}",
                                   RANKSTREAM_VERSION, line->x.front(), line->x.back(),
                                   report.statement, written.text));
  return report;
}

// Returns the file of bounds, if there is one.
std::optional<std::filesystem::path> write_onnx(const Network::Contents& network,
                                                const std::filesystem::path& path,
                                                const ExportOptions& options,
                                                const std::string& statement) {
  const Inputs inputs =
      options.inputs.value_or(network.domain.empty() ? Inputs::matrix : Inputs::plain);
  const bool plain = inputs == Inputs::plain;
  io::write_file(path,
                 plain ? to_plain_onnx(network, statement) : to_onnx(network, inputs, statement));
  const std::string bounds = plain ? to_input_bounds(network) : "";
  if (bounds.empty()) return std::nullopt;
  std::filesystem::path beside = path.string() + ".bounds.json";
  io::write_file(beside, bounds);
  return beside;
}

// A float32 input is good to 6e-8 of its size, which must be small beside its deviation.
void warn_of_blur(const std::string& input, double deviations_from_zero, const char* other_remedy,
                  Warnings& warnings) {
  if (std::abs(deviations_from_zero) < 1e4) return;
  warnings.add(
      "The input {} varies so little beside its size that ONNX's float32 will blur "
      "it. Subtract a constant from it before training, or {}.",
      in_quotes(input), other_remedy);
}

io::Json describe_export(const ExportReport& report, const std::vector<std::string>& inputs,
                         const std::vector<std::string>& outputs,
                         const std::vector<std::string>& warnings) {
  io::Json json = RANKSTREAM_JSON(report.error, report.added_error, report.statement);
  json.update({{"inputs", inputs}, {"outputs", outputs}, {"warnings", warnings}});
  json["bounds"] = report.bounds ? io::Json(printable(report.bounds->string(), 4096)) : io::Json();
  return json;
}

// What an export to `path` will not do well.
std::vector<std::string> export_warnings(const Network::Contents& network,
                                         const std::filesystem::path& path) {
  Warnings warnings;
  if (const features::Schema& schema = network.preprocessing.schema; !schema.places.empty()) {
    warnings.add(
        "Whole rows of {} columns would be too wide, so the export takes only the {} that had "
        "entries in training, in the order of its input names.",
        schema.width() - schema.targets.size(), schema.inputs.size());
  }
  if (io::fold(path.extension().string()) != ".onnx" || network.precision != Precision::float32)
    return warnings.all();
  const std::vector<std::string> inputs = features::feature_names(network.preprocessing);
  const features::InputEncoding& encoding = network.preprocessing.inputs;
  for (std::size_t j = 0; j < inputs.size(); ++j)
    warn_of_blur(inputs[j], encoding.offset[j] * encoding.factor[j], "export C", warnings);
  return warnings.all();
}

}  // namespace

io::Json export_described(const Network& network, const std::filesystem::path& path,
                          const ExportOptions& options) {
  const Network whole = as_exported(network);
  const ExportReport report = export_network(whole, path, options);
  return describe_export(report,
                         input_names(whole.contents(), options.inputs.value_or(Inputs::matrix)),
                         features::output_names(whole.contents().preprocessing),
                         export_warnings(whole.contents(), path));
}

io::Json export_described(const Ensemble& ensemble, const std::filesystem::path& path,
                          const ExportOptions& options) {
  const ExportReport report = export_ensemble(ensemble, path, options);
  const Ensemble::Contents& contents = ensemble.contents();
  const std::vector<std::string> inputs = column_names(contents.schema);
  Warnings warnings;
  for (const encodings::NumberCode& code : contents.encoder.numbers)
    warn_of_blur(inputs[code.input], code.center * code.factor, "apply the model with predict",
                 warnings);
  return describe_export(report, inputs, features::output_names(contents.schema, contents.targets),
                         warnings.all());
}

}  // namespace exporting

ExportReport export_network(const Network& network, const std::filesystem::path& path,
                            const ExportOptions& options) {
  model::require_described(network);
  const Network whole = exporting::as_exported(network);
  const Network::Contents& contents = whole.contents();
  const std::string extension = io::fold(path.extension().string());
  if (options.lookup && extension != ".c")
    refuse("{}: `lookup` writes C. End the name in .c.", path.string());
  if (options.inputs.value_or(Inputs::matrix) != Inputs::matrix && extension != ".onnx")
    refuse("{}: `inputs={}` is for ONNX. End the name in .onnx.", path.string(),
           name_of(*options.inputs));
  if (options.outside && !options.lookup)
    refuse("`outside` describes a look-up function. Add `lookup=float32` or fixed16.");
  return io::reading_metadata(contents.source, [&] {
    if (options.lookup || extension == ".csv" || extension == ".lp")
      return exporting::export_pieces(contents, path, extension, options);
    if (extension != ".onnx" && extension != ".c") {
      refuse(
          "{}: the extension names no format that a network can be exported in. Use .onnx, .c, "
          ".csv or .lp.",
          path.string());
    }
    const double rounding =
        contents.domain.empty()
            ? 0
            : model::rounding_bound(contents, contents.domain, contents.precision);
    ExportReport report = exporting::restate(
        contents, rounding, fmt::format("in {} arithmetic", name_of(contents.precision)), true);
    if (extension == ".c") {
      io::write_file(path, exporting::to_c(contents, exporting::c_prefix(path), report.statement));
    } else {
      report.bounds = exporting::write_onnx(contents, path, options, report.statement);
    }
    return report;
  });
}

ExportReport export_ensemble(const Ensemble& ensemble, const std::filesystem::path& path,
                             const ExportOptions& options) {
  if (io::fold(path.extension().string()) != ".onnx" || options.lookup || options.outside) {
    refuse(
        "{}: an ensemble can be exported only as ONNX. End the name in .onnx and give no `lookup`, "
        "or make one network with train.",
        path.string());
  }
  if (options.inputs == Inputs::plain)
    refuse("{}: an ensemble is no plain network. Make one with train.", path.string());
  io::write_file(path,
                 exporting::to_onnx(ensemble.contents(), options.inputs.value_or(Inputs::columns)));
  return {};
}

}  // namespace rankstream
