#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <tuple>
#include <utility>

#include "core/names.h"
#include "core/require.h"
#include "io/unicode.h"
#include "linalg/parallel.h"
#include "numerics/approximate/constructions.h"
#include "numerics/approximate/lower_bound.h"
#include "numerics/approximate/report.h"
#include "numerics/approximate/singularities.h"

namespace rankstream {
namespace approximation {
namespace {

// A callable is known only where it is called, and by its Lipschitz constant in between.
class CallableFunction final : public TargetFunction {
 public:
  CallableFunction(const Function& function, double lipschitz)
      : function_(function), lipschitz_(lipschitz) {}

  [[nodiscard]] double value(std::span<const double> point) const override {
    const double found = function_(point);
    if (!std::isfinite(found))
      refuse("At ({}) the function is {}. Narrow the domain.", fmt::join(point, ", "), found);
    return found;
  }

  [[nodiscard]] Jet enclose(const Cell& cell, std::size_t /*order*/) const override {
    std::vector<double> middle(cell.size);
    double reach = 0;
    for (std::size_t i = 0; i < cell.size; ++i) {
      middle[i] = cell.sides[i].middle();
      reach = std::hypot(reach, (cell.sides[i] - middle[i]).most());
    }
    const Interval slope(-lipschitz_, lipschitz_);
    return Jet::rough(value(middle) + slope * (reach * (1 + 1e-15)), slope);
  }

  [[nodiscard]] bool is_formula() const override { return false; }

 private:
  const Function& function_;
  double lipschitz_;
};

void check_variables(const std::vector<Variable>& domain) {
  require_count(domain.size(), "The number of variables in `domain`", 100);
  std::set<std::string> names;
  for (const auto& [name, lower, upper] : domain) {
    io::require_utf8(name, names.size(), "`domain`");
    if (!names.insert(name).second)
      refuse("`domain` names {} twice. Give each variable once.", in_quotes(name));
    if (lower < upper && std::max(-lower, upper) < 1e100 && upper - lower > 1e-100) continue;
    refuse(
        "`domain` has {} from {} to {}. Give a lower end below the upper, both of an ordinary "
        "size.",
        in_quotes(name), lower, upper);
  }
}

void check_claim(const Claim& claim, Norm norm, std::size_t variables) {
  require_positive(claim.tolerance, "`tolerance`");
  require_not_negative(claim.lipschitz, "`lipschitz`");
  require_not_negative(claim.loss_lipschitz, "`loss_lipschitz`");
  require_count(claim.max_boxes, "`max_boxes`");
  if (norm == Norm::l1 && (claim.relative || claim.side != Side::both))
    refuse("`relative=true` and `side` bound the error at each point. Use `norm=sup`.");
  if (claim.relative && variables > 1) refuse("`relative=true` is for one variable. Leave it out.");
  if (claim.loss_lipschitz && (norm == Norm::l1 || claim.relative))
    refuse("The risk bound needs an absolute error in the sup norm. Leave `loss_lipschitz` out.");
}

Method choose_method(const ApproximateOptions& options, Specification& task) {
  const Claim& claim = options.claim;
  const std::size_t variables = task.domain.size();
  const Method method = options.method.value_or(
      variables == 1 && !options.activation ? Method::optimal : Method::fitted);
  task.norm = claim.norm.value_or(method == Method::boxes ? Norm::l1 : Norm::sup);
  check_variables(task.domain);
  check_claim(claim, task.norm, variables);
  require_count(options.pieces, "`pieces`", most_pieces);
  require_count(options.max_units, "`max_units`", 2000);
  if (claim.tolerance.has_value() == options.pieces.has_value())
    refuse("Give exactly one of `tolerance` and `pieces`.");
  if (variables > 1 && (method == Method::optimal || method == Method::uniform)) {
    refuse("`method` {} is for one variable, and there are {}. Use fitted or boxes.",
           name_of(method), variables);
  }
  if (method != Method::optimal && (options.pieces || claim.relative || claim.side != Side::both)) {
    refuse("`pieces`, `relative=true` and `side` go with `method=optimal`, for one variable.");
  }
  if (options.pieces && task.norm == Norm::l1)
    refuse("`pieces` minimises the largest error. For `norm=l1`, give `tolerance`.");
  if (method == Method::boxes && task.norm == Norm::sup)
    refuse("`method=boxes` has only an L1 bound. Leave `norm` out, or use fitted.");
  constexpr std::array fittable{Activation::tanh, Activation::sigmoid, Activation::exp,
                                Activation::relu};
  if (options.activation &&
      (method != Method::fitted || std::ranges::count(fittable, *options.activation) == 0)) {
    refuse("`activation` goes with `method=fitted`, and must be tanh, sigmoid, exp or relu.");
  }
  return method;
}

std::optional<double> negligible_jump(const Specification& task) {
  if (!task.claim.tolerance) return std::nullopt;
  return 0.05 * *task.claim.tolerance / (task.norm == Norm::l1 ? task.volume() : 1);
}

void take_formula(std::string_view text, bool continuous, Specification& task) {
  auto formula = std::make_unique<FormulaFunction>(parse_formula(text, task.domain), task.domain);
  if (task.domain.size() <= most_proved_variables) {
    task.jumps =
        find_singularities(*formula, task.whole(),
                           {continuous, task.claim.relative, negligible_jump(task)}, task.monitor);
  } else {
    task.evidence = Evidence::measured;
  }
  task.function = std::move(formula);
}

void take_table(const Dataset::Contents& data, Specification& task) {
  const table::Table& table = data.table;
  const spec::TargetColumns target = data.target_columns();
  if (data.spec.inputs.empty() || target.columns.size() != 1) {
    refuse("{}: needs a column for each variable and one of values. Check its separator.",
           table.source);
  }
  const auto cell = [](const table::Table& from, std::size_t row, std::size_t column) {
    from.columns[column].require_usable();
    if (from.columns[column].kind == table::Kind::text || !std::isfinite(from.at(row, column))) {
      refuse("{}: is {}. Correct it, drop its row, or give its column to `ignore`.",
             from.place(row, column),
             std::isnan(from.at(row, column)) ? "missing" : "not a finite number");
    }
    return from.at(row, column);
  };
  for (const std::size_t column : data.spec.inputs)
    task.domain.push_back({data.spec.field_name(column), unbounded, -unbounded});
  std::vector<double> point(task.domain.size());
  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (std::size_t j = 0; j < point.size(); ++j) {
      point[j] = cell(table, row, data.spec.inputs[j]);
      task.domain[j].lower = std::min(task.domain[j].lower, point[j]);
      task.domain[j].upper = std::max(task.domain[j].upper, point[j]);
    }
    task.table.add(point, cell(*target.table, row, target.columns[0]));
    if (task.claim.relative && task.table.y.back() == 0) {
      refuse("{}: is 0, where no relative error exists. Leave `relative=true` out.",
             target.table->place(row, target.columns[0]));
    }
  }
  for (const Variable& variable : task.domain) {
    if (variable.lower == variable.upper)
      refuse("{}: {} never changes. Drop that column, or give more rows.", table.source,
             in_quotes(variable.name));
  }
}

// What every entry point sets up.
struct Approximator {
  explicit Approximator(const Claim& claim, std::vector<Variable> domain = {})
      : threads(claim.threads),
        monitor(claim.on_progress),
        task{claim, monitor, std::move(domain)} {}

  // `about` goes into the saved report. Without a `spec`, the inputs take the variables' names.
  ApproximateReport build(Method method, const ApproximateOptions& options, const io::Json& about,
                          const spec::DataSpec* spec = nullptr) {
    constexpr std::array builders{build_optimal, build_uniform, build_boxes, build_fitted};
    Candidate made = builders[static_cast<std::size_t>(method)](task, options);
    const auto contents = std::make_shared<model::Model>(std::move(made.network));
    contents->domain = task.domain;
    spec::DataSpec& columns = contents->spec;
    columns.named = true;
    columns.target.names = {"f"};
    for (std::size_t j = 0; j < task.domain.size(); ++j) {
      columns.fields[j].name = task.domain[j].name;
      contents->encoder.numbers[j].fill = task.domain[j].lower / 2 + task.domain[j].upper / 2;
    }
    if (spec != nullptr) {
      const spec::Target made_for = std::exchange(columns, *spec).target;
      std::tie(columns.target.offset, columns.target.factor) =
          std::pair(made_for.offset, made_for.factor);
    }
    ApproximateReport report = judged(task, Network(contents), made.proof);
    report.method = method;
    report.pieces_lower_bound =
        made.least_pieces ? made.least_pieces
                          : least_pieces(task, task.claim.tolerance.value_or(report.error));
    io::Json saved = to_json(report, task.claim, task.domain);
    saved.update(about);
    contents->report = saved.dump(-1, ' ', false, io::Json::error_handler_t::replace);
    report.seconds = stopwatch.seconds();
    return report;
  }

  Stopwatch stopwatch;
  linalg::Threads threads;
  Monitor monitor;
  Specification task;
};

// In the order of the network's inputs.
std::vector<Variable> match_variables(const model::Model& network,
                                      const std::vector<Variable>& domain) {
  const bool softmax =
      std::ranges::count(network.layers(), Activation::softmax, &Layer::activation) > 0;
  if (softmax || network.layers().back().outputs != 1 || !network.encoder.categories.empty()) {
    refuse("{}: is not a regression from numbers to one output, so no formula describes it.",
           network.source);
  }
  if (!network.is_affine()) {
    refuse(
        "{}: treats gaps or wild values apart, so no formula describes it. Train it on rows "
        "without them.",
        network.source);
  }
  const std::vector<std::string> names = network.feature_names();
  if (names.size() != domain.size()) {
    refuse("{}: has {} ({}), but `domain` has {}. Give a range for each.", network.source,
           counted(names.size(), "input"), printable(some_of(names)), domain.size());
  }
  std::vector<Variable> ordered;
  for (const std::string& name : names) {
    if (const auto found = std::ranges::find(domain, name, &Variable::name); found != domain.end())
      ordered.push_back(*found);
  }
  if (ordered.empty()) return domain;
  if (ordered.size() < domain.size() ||
      std::set(names.begin(), names.end()).size() < names.size()) {
    refuse(
        "{}: its inputs are {}, and `domain` has only some of those names. Use them all, or none "
        "to match by position.",
        network.source, printable(some_of(names)));
  }
  return ordered;
}

}  // namespace
}  // namespace approximation

ApproximateReport approximate(std::string_view formula, const std::vector<Variable>& domain,
                              const ApproximateOptions& options) {
  approximation::Approximator shop(options.claim, domain);
  const Method method = approximation::choose_method(options, shop.task);
  approximation::take_formula(formula, shop.task.norm == Norm::sup, shop.task);
  return shop.build(method, options, {{"formula", trim(formula)}});
}

ApproximateReport approximate(const Function& function, const std::vector<Variable>& domain,
                              const ApproximateOptions& options) {
  using namespace approximation;
  Approximator shop(options.claim, domain);
  const Method method = choose_method(options, shop.task);
  shop.task.function =
      std::make_unique<CallableFunction>(function, options.claim.lipschitz.value_or(0));
  shop.task.evidence = options.claim.lipschitz && domain.size() <= most_proved_variables
                           ? Evidence::conditional
                           : Evidence::measured;
  return shop.build(method, options, io::Json::object());
}

ApproximateReport approximate(const Dataset& table, const ApproximateOptions& options) {
  approximation::Approximator shop(options.claim);
  approximation::take_table(table.contents(), shop.task);
  const Method method = approximation::choose_method(options, shop.task);
  if (shop.task.norm == Norm::l1)
    refuse("A table has no integral, so `norm=l1` and `method=boxes` need a formula.");
  return shop.build(method, options, {{"table", true}}, &table.contents().spec);
}

ApproximateReport verify(const Network& network, std::string_view formula,
                         const std::vector<Variable>& domain, const Claim& claim) {
  using namespace approximation;
  network.contents().require_described();
  check_variables(domain);
  Approximator shop(claim, match_variables(network.contents(), domain));
  shop.task.norm = claim.norm.value_or(Norm::sup);
  shop.task.verifies = true;
  check_claim(claim, shop.task.norm, domain.size());
  if (claim.side != Side::both && !claim.tolerance)
    refuse("To verify `side`, give `tolerance` too.");
  if (claim.precision == Precision::float32 && network.precision() != Precision::float32) {
    refuse(
        "{}: has float64 weights, and a cast would change them. Make it with `precision=float32`.",
        network.contents().source);
  }
  take_formula(formula, false, shop.task);
  ApproximateReport report = judged(shop.task, network, shop.task.check(network.contents()));
  report.pieces_lower_bound = least_pieces(shop.task, claim.tolerance.value_or(report.error));
  if (report.counterexample) {  // In the caller's order.
    const std::vector<double> point = *report.counterexample;
    for (std::size_t i = 0; i < domain.size(); ++i) {
      (*report.counterexample)[i] = point[static_cast<std::size_t>(
          std::ranges::find(shop.task.domain, domain[i].name, &Variable::name) -
          shop.task.domain.begin())];
    }
  }
  report.seconds = shop.stopwatch.seconds();
  return report;
}

}  // namespace rankstream
