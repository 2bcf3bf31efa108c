#include "export/export.h"

#include <cmath>

#include "core/warnings.h"
#include "export/c_file.h"
#include "export/pieces.h"
#include "io/atomic_file.h"
#include "io/unicode.h"
#include "model/bounds.h"
#include "model/query.h"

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

io::Json saved_report(const model::Model& network) {
  return network.report.empty() ? io::Json::object() : io::Json::parse(network.report);
}

// The statement has only numbers and fixed words, so it is safe in any comment.
ExportReport restate(const model::Model& network, double added, std::string_view arithmetic,
                     bool same_arithmetic = false) {
  const io::Json saved = saved_report(network);
  // Printing rounds to the nearest, and a bound may only round up.
  const auto up = [](double bound) { return fmt::format("{:.6g}", bound * (1 + 1e-5)); };
  if (network.compressed) {
    const double error = saved.at("error");
    return {error, 0,
            fmt::format("On {:g}% of new rows it is within {} of the original (measured, with "
                        "{:g}% confidence).",
                        100 * saved.at("coverage").get<double>(), up(error),
                        100 * saved.at("confidence").get<double>())};
  }
  if (network.domain.empty() || !saved.contains("norm") || !saved.at("error").is_number())
    return {};
  // A float32 proof has counted the layers' rounding already.
  const bool covered = same_arithmetic && network.precision() == Precision::float32;
  const bool l1 = saved["norm"] == "l1";
  double spread = covered ? 0 : added;
  for (const Variable& variable : network.domain)
    spread *= l1 ? variable.upper - variable.lower : 1;
  const double proved = saved["error"].get<double>();
  const char* evidence =
      name_of(value_named<Evidence>(saved.value("evidence", "")).value_or(Evidence::measured));
  const std::string place = saved.value("table", false) ? "the table's rows" : "the domain";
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
double moved_by_input(const model::Model& network, const model::Polyline& line, double step) {
  const io::Json saved = saved_report(network);
  if (saved.value("table", false)) return line.steepest() * step;
  double variation = 0;
  for (std::size_t i = 0; i < line.pieces(); ++i) variation += std::abs(line.y[i + 1] - line.y[i]);
  return saved.value("norm", "") == "l1" ? 2 * variation * step / (line.x.back() - line.x.front())
                                         : 0;
}

ExportReport export_pieces(const model::Model& network, const std::filesystem::path& path,
                           const std::string& extension, const ExportOptions& options) {
  const auto line = network.is_network() && network.domain.size() == 1
                        ? model::to_polyline(network, network.domain[0])
                        : std::nullopt;
  if (!line) {
    refuse(
        "{}: is not piecewise linear in one variable on a known domain, which .csv, .lp and "
        "`lookup` need. Make it with `rankstream approximate`, or export .onnx or .c.",
        network.source);
  }
  if (extension == ".csv") {
    io::write_file(path,
                   to_breakpoints(*line, network.spec.input_name(0), network.spec.target.names[0]));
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
std::optional<std::filesystem::path> write_onnx(const model::Model& model,
                                                const std::filesystem::path& path, Inputs inputs,
                                                const ExportOptions& options,
                                                const std::string& statement) {
  if (inputs != Inputs::plain) {
    io::write_file(path, to_onnx(model, inputs, options.interval, statement));
    return std::nullopt;
  }
  const PlainLayers plain = plain_layers(model);
  io::write_file(path, to_plain_onnx(model, plain, statement));
  if (plain.ranges.empty()) return std::nullopt;
  std::filesystem::path beside = path.string() + ".bounds.json";
  io::write_file(beside, to_input_bounds(plain));
  return beside;
}

std::string extension_of(const std::filesystem::path& path) {
  return io::fold(path.extension().string());
}

Inputs inputs_for(const model::Model& model, const std::filesystem::path& path,
                  const ExportOptions& options) {
  if (extension_of(path) != ".onnx") return model.is_network() ? Inputs::matrix : Inputs::columns;
  if (options.inputs) return *options.inputs;
  if (!model.domain.empty()) return Inputs::plain;
  const std::vector<bool> wide = encode::needs_doubles(model.encoder, model.spec.inputs.size());
  const bool blurred = model.spec.named && model.precision() == Precision::float32 &&
                       std::ranges::count(wide, true) > 0;
  return model.is_network() && model.encoder.categories.empty() && !blurred ? Inputs::matrix
                                                                            : Inputs::columns;
}

void check_export(const model::Model& model, const std::filesystem::path& path,
                  const ExportOptions& options) {
  model.require_described();
  const std::string extension = extension_of(path);
  if (!model.is_network() && (extension != ".onnx" && extension != ".c"))
    refuse("{}: this model can be exported as C or ONNX. End the name in .c or .onnx.",
           path.string());
  model::require_possible(model, {.coverage = options.interval}, "`interval`");
  if (options.interval && extension != ".onnx")
    refuse(
        "{}: `interval` is for ONNX. The C has a function that takes any coverage, so leave it "
        "out.",
        path.string());
  if (options.lookup && extension != ".c")
    refuse("{}: `lookup` writes C. End the name in .c.", path.string());
  if (options.inputs && options.inputs != inputs_for(model, path, options) &&
      !(options.inputs == Inputs::columns && extension == ".c"))
    refuse("{}: `inputs={}` is for ONNX. End the name in .onnx.", path.string(),
           name_of(*options.inputs));
  if (options.outside && !options.lookup)
    refuse("`outside` describes a look-up function. Add `lookup=float32` or fixed16.");
  if (extension != ".onnx" && extension != ".c" && extension != ".csv" && extension != ".lp")
    refuse(
        "{}: the extension names no format that a network can be exported in. Use .onnx, .c, .csv "
        "or .lp.",
        path.string());
}

ExportReport export_model(const model::Model& model, const std::filesystem::path& path,
                          const ExportOptions& options) {
  check_export(model, path, options);
  const std::string extension = extension_of(path);
  return io::reading_metadata(model.source, [&] {
    if (options.lookup || extension == ".csv" || extension == ".lp")
      return export_pieces(model, path, extension, options);
    const double rounding =
        model.domain.empty() ? 0 : model::rounding_bound(model, model.domain, model.precision());
    ExportReport report =
        restate(model, rounding, fmt::format("in {} arithmetic", name_of(model.precision())), true);
    if (extension == ".c") {
      io::write_file(path, to_c(model, c_prefix(path), report.statement));
    } else {
      report.bounds =
          write_onnx(model, path, inputs_for(model, path, options), options, report.statement);
    }
    return report;
  });
}

}  // namespace

io::Json export_described(const model::Model& model, const std::filesystem::path& path,
                          const ExportOptions& options) {
  const model::Model whole = as_exported(model);
  const ExportReport report = export_model(whole, path, options);
  const Inputs form = inputs_for(whole, path, options);
  const spec::DataSpec& spec = whole.spec;
  Warnings warnings;
  if (whole.is_network() && !spec.places.empty()) {
    warnings.add(
        "Whole rows of {} columns would be too wide, so the export takes only the {} that had "
        "entries in training, in the order of its input names.",
        spec.width() - spec.targets.size(), spec.inputs.size());
  }
  const std::vector<bool> wide = encode::needs_doubles(whole.encoder, whole.spec.inputs.size());
  for (std::size_t i = 0;
       i < wide.size() && extension_of(path) == ".onnx" && whole.precision() == Precision::float32;
       ++i) {
    if (!wide[i] || form == Inputs::plain) continue;
    warnings.add(
        "The input {} varies so little beside its size that float32 {}.",
        in_quotes(spec.input_name(i)),
        Message(form == Inputs::columns
                    ? "would blur it, so the model takes it as a double"
                    : "will blur it. With `inputs=columns` the model takes it as a double"));
  }
  for (const encode::NumberCode& code : whole.encoder.numbers) {
    if (form == Inputs::plain && code.gaps)
      warnings.add(
          "Plain layers cannot take the gaps that {} had, so they stand only for rows without.",
          in_quotes(spec.input_name(code.input)));
  }
  io::Json json = RANKSTREAM_JSON(report.error, report.added_error, report.statement, form);
  json.update(
      {{"inputs", form == Inputs::plain ? plain_layers(whole).inputs : input_names(whole, form)},
       {"outputs", spec.target.output_names()},
       {"warnings", warnings.all()}});
  if (form == Inputs::plain) json["output"] = plain_layers(whole).output;
  if (extension_of(path) == ".c" && !options.lookup) {
    const CColumns columns(spec);
    json.update({{"function", c_prefix(path) + "_predict_columns"},
                 {"numbers", columns.number_names},
                 {"texts", columns.text_names}});
  }
  json["bounds"] = report.bounds ? io::Json(printable(report.bounds->string(), 4096)) : io::Json();
  return json;
}

}  // namespace exporting

ExportReport export_network(const Network& network, const std::filesystem::path& path,
                            const ExportOptions& options) {
  return exporting::export_model(exporting::as_exported(network.contents()), path, options);
}

ExportReport export_ensemble(const Ensemble& ensemble, const std::filesystem::path& path,
                             const ExportOptions& options) {
  return exporting::export_model(ensemble.contents(), path, options);
}

}  // namespace rankstream
