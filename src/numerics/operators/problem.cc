#include <limits>
#include <utility>

#include "io/bytes.h"
#include "io/envelope.h"
#include "io/npy.h"
#include "io/unicode.h"
#include "numerics/operators/checks.h"
#include "numerics/operators/domain.h"
#include "numerics/operators/problem_reader.h"

namespace rankstream {
namespace operators {
namespace {

constexpr std::size_t problem_format = 1;

class ProblemBuilder {
 public:
  ProblemBuilder(Problem& problem, std::uint64_t seed) : problem_(problem), seed_(seed) {}

  void read(const Entry& root) {
    root.allow({"format", "description", "loss", "penalty", "method", "step", "compose", "start",
                "domain"});
    if (const std::size_t format = root["format"].count(); format != problem_format) {
      root.fail(fmt::format(
          "is in format {}, but this version of rankstream reads format {}. Upgrade rankstream.",
          format, problem_format));
    }
    const Operator& op = problem_.op = read_operator(root);
    Matrix& start = problem_.start;
    const bool boxed = root.has("domain") && root["domain"].has("center");
    if (root.has("start") || boxed)
      start = (root.has("start") ? root["start"] : root["domain"]["center"]).matrix();
    if (start.rows == 0 && op.rows == 0)
      root.fail("nothing gives the shape of the unknown. Add a \"start\".");
    if (start.rows == 0) {
      io::require_room(entries(Shape{op.rows, op.columns, 32 * sizeof(double)}), "The unknown");
      start = {op.rows, op.columns};
    }
    root.building([&] {
      require_usable(start, "start");
      require_shape(start, op.rows, op.columns, "start");
    });
    problem_.domain = root.has("domain") ? read_domain(root["domain"]) : Trajectory{start};
  }

 private:
  Term read_network(const Entry& entry, double l2) {
    entry.allow({"type", "features", "targets", "hidden", "task", "l2"});
    const Matrix features = entry["features"].matrix();
    const Matrix targets = entry["targets"].matrix();
    const std::size_t hidden = entry["hidden"].count();
    const bool classify =
        entry.has("task") && entry["task"].word({"regress", "classify"}) == "classify";
    Term term =
        entry.building([&] { return relu_network(features, targets, hidden, l2, classify); });
    problem_.start =
        relu_network_start(features.columns, hidden, term.columns - features.columns - 1, seed_);
    return term;
  }

  static Term read_penalty(const Entry& entry, const std::string& type) {
    if (type == "box") {
      entry.allow({"type", "lower", "upper"});
      constexpr double infinity = std::numeric_limits<double>::infinity();
      const double lower = entry.real("lower").value_or(-infinity);
      const double upper = entry.real("upper").value_or(infinity);
      return entry.building([&] { return box_constraint(lower, upper); });
    }
    const char* key = type == "ball" ? "radius" : "weight";
    entry.allow({"type", key});
    const double size = entry[key].real();
    return entry.building([&] {
      if (type == "ball") return ball_constraint(size);
      return type == "l1" ? l1_norm(size) : nuclear_norm(size);
    });
  }

  Term read_term(const Entry& entry) {
    const std::string type =
        entry["type"].word({"least_squares", "ridge", "logistic", "masked_entries", "bilinear",
                            "relu_network", "l1", "nuclear", "box", "ball"});
    const double l2 = type == "ridge" ? entry["l2"].real() : entry.real("l2").value_or(0);
    if (type == "relu_network") return read_network(entry, l2);
    if (type == "masked_entries") {
      entry.allow({"type", "observed", "l2"});
      Matrix observed = entry["observed"].matrix();
      return entry.building([&] { return masked_entries(std::move(observed), l2); });
    }
    if (type == "bilinear") {
      entry.allow({"type", "left", "right", "targets", "l2"});
      std::array parts{entry["left"].matrix(), entry["right"].matrix(), entry["targets"].matrix()};
      return entry.building([&] {
        return bilinear(std::move(parts[0]), std::move(parts[1]), std::move(parts[2]), l2);
      });
    }
    if (type != "least_squares" && type != "ridge" && type != "logistic")
      return read_penalty(entry, type);
    entry.allow({"type", "features", "targets", "l2"});
    std::array parts{entry["features"].matrix(), entry["targets"].matrix()};
    return entry.building([&] {
      return (type == "logistic" ? logistic : least_squares)(std::move(parts[0]),
                                                             std::move(parts[1]), l2);
    });
  }

  Operator read_composition(const Entry& entry) {
    for (const char* key : {"loss", "penalty", "method", "step"}) {
      if (entry.has(key))
        entry.fail(fmt::format("has both 'compose' and '{}'. Move that into the list.", key));
    }
    std::optional<Operator> whole;
    for (const Entry& item : entry["compose"].items()) {
      item.allow({"loss", "penalty", "method", "step", "compose"});
      const Operator part = read_operator(item);
      whole = whole ? item.building([&] { return compose(*whole, part); }) : part;
    }
    return *whole;
  }

  Operator read_operator(const Entry& entry) {
    if (entry.has("compose")) return read_composition(entry);
    const std::optional<double> step = entry.real("step");
    const Term first =
        read_term(entry[entry.has("loss") || !entry.has("penalty") ? "loss" : "penalty"]);
    const bool split =
        entry.has("method")
            ? entry["method"].word({"forward_backward", "douglas_rachford"}) == "douglas_rachford"
            : !first.gradient;
    if (!entry.has("loss") || !entry.has("penalty")) {
      return entry.building([&] {
        return split || !entry.has("loss") ? proximal_step(first, step.value_or(1))
                                           : gradient_step(first, step);
      });
    }
    const Term second = read_term(entry["penalty"]);
    return entry.building(
        [&] { return (split ? douglas_rachford : forward_backward)(first, second, step); });
  }

  [[nodiscard]] Domain read_domain(const Entry& entry) const {
    const std::string type = entry["type"].word({"box", "samples", "trajectory"});
    Domain domain;
    if (type == "box") {
      entry.allow({"type", "center", "directions", "radius"});
      domain = Box{entry.has("center") ? entry["center"].matrix() : problem_.start,
                   entry["directions"].matrices(), entry.real("radius").value_or(1)};
    } else if (type == "samples") {
      entry.allow({"type", "points"});
      domain = Samples{entry["points"].matrices()};
    } else {
      entry.allow({"type", "steps", "every", "starts", "spread"});
      Trajectory path{problem_.start};
      for (const auto& [key, count] :
           {std::pair{"steps", &path.steps}, {"every", &path.every}, {"starts", &path.starts}}) {
        if (entry.has(key)) *count = entry[key].count();
      }
      path.spread = entry.real("spread").value_or(path.spread);
      domain = std::move(path);
    }
    entry.building([&] {
      check_domain(domain, {.rows = problem_.start.rows, .columns = problem_.start.columns});
    });
    return domain;
  }

  Problem& problem_;
  std::uint64_t seed_;
};

}  // namespace
}  // namespace operators

Problem Problem::load(const std::filesystem::path& path, std::uint64_t seed) {
  Problem problem;
  const operators::ProblemFile file{io::source_name(path), path.parent_path(), problem};
  io::Bytes bytes = io::read_file(path);
  if (io::is_npy(bytes.view()) || io::is_safetensors(bytes.view())) {
    refuse(
        "{}: is an array, but a problem is a JSON file that points at arrays. See "
        "examples/problems.",
        file.source);
  }
  io::Json json;
  try {
    json = io::parse_json(io::decode(std::move(bytes), {}, file.source).bytes.view(), file.source);
  } catch (const io::Json::exception& failure) {
    const std::string_view cause = failure.what();
    refuse("{}: is not JSON: {}. Correct it.", file.source, cause.substr(cause.find(']') + 2));
  }
  operators::ProblemBuilder(problem, seed).read({file, json, ""});
  return problem;
}

}  // namespace rankstream
