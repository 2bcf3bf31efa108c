#include <memory>

#include "core/shape.h"
#include "io/bytes.h"
#include "linalg/dense.h"
#include "numerics/tensor/decompose.h"
#include "numerics/ulra/spectra.h"
#include "outputs.h"
#include "pages/pages.h"
#include "problem_input.h"
#include "progress.h"
#include "rankstream/convert.h"
#include "text_report.h"
#include "train_flags.h"

namespace rankstream::cli {
namespace {

struct UlraArguments {
  TrainArguments train;
  std::optional<std::filesystem::path> residuals;
  std::optional<std::filesystem::path> points;
  std::optional<std::filesystem::path> problem;
  std::optional<std::filesystem::path> converted;
  ReadTensorOptions reading;
  bool samples_first = false;
  std::optional<std::filesystem::path> page;
  bool json = false;
  UlraOptions options;
};

Tensor read_stack(const std::filesystem::path& path, const ReadTensorOptions& reading,
                  bool samples_first) {
  Tensor stack = read_tensor(path, reading);
  tensor::require_finite(stack, io::source_name(path));
  const Shape shape = stack.shape;
  if (shape.size() != 3) return stack;
  if (samples_first) {
    return {{shape[1], shape[2], shape[0]},
            linalg::copy_of(linalg::Block(stack.values.data(), shape[0], shape[1] * shape[2]).t())
                .values};
  }
  say("read",
      fmt::format(
          "{}: {} of {} x {}. If the samples lie along the first axis, add --samples-first.",
          io::source_name(path), counted(shape[2], "sample"), shape[0], shape[1]));
  return stack;
}

UlraReport run_test(UlraArguments& arguments) {
  const auto watched = [&](const auto& test) {
    Watch watch;
    arguments.options.on_progress = watch.callback();
    return test(arguments.options);
  };
  if (arguments.residuals) {
    const Tensor residuals =
        read_stack(*arguments.residuals, arguments.reading, arguments.samples_first);
    const Tensor points =
        arguments.points ? read_stack(*arguments.points, {}, arguments.samples_first) : Tensor();
    return watched([&](const UlraOptions& options) {
      return ulra(residuals, options,
                  arguments.points ? std::optional<TensorView>(points) : std::nullopt);
    });
  }
  if (arguments.problem) {
    const Problem problem = load_problem(*arguments.problem, arguments.options.seed,
                                         arguments.options.threads, {.page = arguments.page});
    const Operator op = arguments.converted
                            ? LowRankOperator::load(*arguments.converted, problem.op).as_operator()
                            : problem.op;
    return watched([&](const UlraOptions& options) { return ulra(op, problem.domain, options); });
  }
  TrainOptions& training = arguments.train.training;
  if (arguments.train.init) training.init = Network::load(*arguments.train.init);
  const Dataset data = read_dataset(arguments.train.data, arguments.train.reading);
  announce(data);
  announce_target(data, arguments.train.reading);
  training.on_warning = warn;
  return watched([&](const UlraOptions& options) { return ulra(data, training, options); });
}

std::string ulra_text(const UlraReport& report) {
  std::string text =
      entry("Verdict", report.score
                           ? fmt::format("{}: score {:.3f} at rank {}, where {:g} is needed",
                                         name_of(report.verdict), *report.score, report.paying_rank,
                                         1 - streamability::streamable_error)
                           : "too-small: even rank 1 would not save three quarters") +
      entry("Residuals",
            fmt::format("{} of {} x {}", report.samples, report.rows, report.columns)) +
      entry("Rank",
            fmt::format("{} leaves an error of {:.3g}, and takes {}", report.rank, report.error,
                        report.saving > 1 ? fmt::format("{:.3g}x fewer numbers", report.saving)
                                          : "no fewer numbers")) +
      entry("One basis", fmt::format("needs rank {} for an error of {:.3g}", report.shared_rank,
                                     report.shared_errors[report.shared_rank - 1])) +
      entry("Spectrum", fmt::format("effective rank {:.3g} ({:.3g} for the stack){}",
                                    report.effective_rank, report.stack_effective_rank,
                                    report.decay_exponent ? fmt::format(", falling as k^-{:.2f}",
                                                                        *report.decay_exponent)
                                                          : "")) +
      entry("Tier", fmt::format("{}: {}", report.tier ? name_of(*report.tier) : "unknown",
                                report.tier_reason));
  if (!report.train_saving) return text;
  return text +
         entry("Training",
               report.train_rank
                   ? fmt::format(
                         "`train` streams at rank {}, with {:.2g}x fewer operations in a step",
                         *report.train_rank, *report.train_saving)
                   : "`train` takes dense steps here");
}

Exit run_ulra(UlraArguments& arguments, const std::string& training_flag) {
  const std::array given{!arguments.train.data.empty(), arguments.residuals.has_value(),
                         arguments.problem.has_value()};
  if (std::ranges::count(given, true) != 1)
    refuse("Give exactly one of DATA, --residuals and --problem.");
  if (!given[0] && !training_flag.empty())
    refuse("{} applies only to DATA. Leave it out.", training_flag);
  if (arguments.converted && !arguments.problem)
    refuse("--operator needs the problem that it came from. Add --problem.");
  if (!arguments.residuals &&
      (arguments.points || arguments.samples_first || !arguments.reading.name.empty())) {
    refuse("--points, --samples-first and --name describe --residuals. Leave them out.");
  }
  const TrainArguments& train = arguments.train;
  const std::filesystem::path function =
      arguments.residuals.value_or(arguments.problem.value_or(train.data));
  require_outputs({.page = arguments.page}, {function, arguments.points, arguments.converted,
                                             train.reading.labels, train.init});
  const UlraReport report = run_test(arguments);
  io::Json json = streamability::to_json(report);
  json["warnings"] = warnings_given();
  print_report(json, arguments.json, ulra_text(report));
  if (arguments.page)
    write_page(ulra_page(report), *arguments.page, "rankstream ulra " + function.string(),
               ulra_text(report));
  return done;
}

}  // namespace

Action ulra_command(CLI::App& app) {
  const auto arguments = std::make_shared<UlraArguments>();
  UlraOptions& options = arguments->options;
  Flags flags(app);
  flags.example("rankstream ulra images.npy --labels labels.npy --hidden 200");
  flags.value("DATA", "", arguments->train.data, "Training data, as for `rankstream train`");
  flags.value("--tolerance", "X", options.tolerance, "Give the rank at this relative error");
  add_run_flags(flags, arguments->json, options.seed, options.threads);
  add_report_flag(flags, arguments->page);
  flags.group("In place of DATA");
  flags.value("--residuals", "TENSOR", arguments->residuals,
              "Your gradients: rows x columns x samples");
  flags.toggle("--samples-first", arguments->samples_first, "They are samples x rows x columns");
  flags.value("--name", "NAME", arguments->reading.name, "Which tensor of a safetensors file");
  flags.value("--points", "TENSOR", arguments->points, "Where they were taken");
  flags.value("--problem", "FILE", arguments->problem, "A problem, tested on its domain");
  flags.value("--operator", "FILE", arguments->converted, "A conversion of it, to test instead");
  const std::size_t first_for_data = flags.declared();
  add_column_flags(flags, arguments->train);
  add_network_flags(flags, arguments->train);
  add_dialect_flags(flags, arguments->train.reading.dialect);
  return [=] { return run_ulra(*arguments, flags.first_given(first_for_data)); };
}

}  // namespace rankstream::cli
