#include "numerics/approximate/circuit.h"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <numeric>
#include <tuple>
#include <utility>

#include "core/names.h"
#include "infer/types.h"
#include "io/decompress.h"
#include "io/envelope.h"
#include "io/npy.h"
#include "io/unicode.h"
#include "model/forward.h"
#include "numerics/approximate/logic.h"
#include "numerics/approximate/report.h"
#include "numerics/approximate/specification.h"
#include "table/read_table.h"

namespace rankstream {
namespace approximation {
namespace {

constexpr std::size_t case_bits = 64;

// Fills in 64 cases: a word for each input, and one for each output that they should give.
using CaseSource =
    std::function<void(std::size_t word, std::vector<Cases>& inputs, std::vector<Cases>& outputs)>;

// Sums of small whole numbers are exact in floats, so the kernels that `predict` uses can check.
std::size_t count_wrong(const std::vector<Layer>& layers, std::size_t count,
                        const CaseSource& source, const CircuitOptions& options, Monitor& monitor) {
  const model::Parameters parameters = model::from_layers(layers);
  const std::size_t words = divide_up(count, case_bits);
  ThreadPool pool(options.threads);
  std::vector<std::size_t> wrong(pool.parts());
  pool.run(pool.parts(), [&](std::size_t part) {
    FloatMatrix values(case_bits, layers[0].inputs);
    const encode::MatrixSource rows(values);
    model::Forward pass(rows, parameters, model::activations_of(layers));
    std::vector<Cases> inputs(layers[0].inputs);
    std::vector<Cases> outputs(layers.back().outputs);
    const Range own = share(words, pool.parts(), part);
    for (std::size_t word = own.first; word < own.end(); ++word) {
      monitor.require({"checking", word - own.first, own.count});
      source(word, inputs, outputs);
      const auto value = [](Cases cases, std::size_t k) {
        return (cases >> k & 1U) != 0 ? 1.0F : -1.0F;
      };
      for (std::size_t k = 0; k < case_bits * inputs.size(); ++k)
        values(k % case_bits, k / case_bits) = value(inputs[k / case_bits], k % case_bits);
      in_blocks({0, std::min(case_bits, count - word * case_bits)}, pass.block_rows(),
                [&](rankstream::Rows some) {
                  const ConstView found = pass.outputs(parameters, some);
                  for (std::size_t i = 0; i < some.count; ++i) {
                    const auto agrees = [&](float output, Cases cases) {
                      return output == value(cases, some[i]);
                    };
                    wrong[part] +=
                        std::ranges::equal(std::span(found.row(i), found.columns), outputs, agrees)
                            ? 0
                            : 1;
                  }
                });
    }
  });
  return std::accumulate(wrong.begin(), wrong.end(), std::size_t{0});
}

struct Ports {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  bool signed_values = false;
};

// The tensors act on -1 and 1. For 0 and 1, the preprocessing converts.
std::shared_ptr<model::Model> with_ports(std::vector<Layer> layers, const Ports& ports) {
  auto contents =
      std::make_shared<model::Model>(model::plain_network(std::move(layers), Precision::float32));
  for (const auto& [side, names] :
       {std::pair{"the inputs", &ports.inputs}, {"the outputs", &ports.outputs}}) {
    for (std::size_t j = 0; j < names->size(); ++j) io::require_utf8((*names)[j], j, side);
  }
  spec::DataSpec& spec = contents->spec;
  spec.named = !ports.inputs[0].empty();
  spec.target.names = ports.outputs;
  for (std::size_t j = 0; j < ports.inputs.size(); ++j) {
    spec.fields[j].name = ports.inputs[j];
    contents->domain.push_back({spec.field_name(j), ports.signed_values ? -1.0 : 0.0, 1});
  }
  for (const std::string& name : ports.outputs) {
    spec.targets.push_back(spec.fields.size());
    spec.fields.push_back({name});
  }
  if (ports.signed_values) return contents;
  contents->encoder.scale = Scale::standard;
  for (encode::NumberCode& code : contents->encoder.numbers)
    std::tie(code.center, code.factor) = std::pair(0.5, 2);
  std::ranges::fill(spec.target.offset, 0.5);
  std::ranges::fill(spec.target.factor, 2);
  return contents;
}

// `report` holds the network of `contents`.
void check_and_seal(model::Model& contents, CircuitReport& report, const CaseSource& source,
                    const CircuitOptions& options, Monitor& monitor) {
  report.units = hidden_units(contents.layers());
  report.error = static_cast<double>(count_wrong(contents.layers(), report.checked_points, source,
                                                 options, monitor)) /
                 static_cast<double>(report.checked_points);
  contents.report = to_json(report).dump();
}

CircuitReport from_netlist(std::string_view text, std::string_view source,
                           const CircuitOptions& options) {
  const Stopwatch stopwatch;
  Monitor monitor(options.on_progress);
  const Netlist netlist = parse_netlist(text, source);
  Ports ports{{}, {}, options.signed_values};
  for (std::size_t j = 0; j < netlist.inputs; ++j) ports.inputs.push_back(netlist.gates[j].name);
  for (const std::size_t output : netlist.outputs)
    ports.outputs.push_back(netlist.gates[output].name);
  std::size_t pass_through = 0;
  const auto contents = with_ports(netlist_layers(netlist, pass_through), ports);

  constexpr std::size_t most_exhaustive = 20;
  const bool exhaustive = netlist.inputs <= most_exhaustive;
  CircuitReport report{.network = Network(contents),
                       .evidence = exhaustive ? Evidence::proved : Evidence::measured,
                       .checked_points = exhaustive ? std::size_t{1} << netlist.inputs : 16384,
                       .gates = netlist.gates.size() - netlist.inputs,
                       .pass_through = pass_through};
  check_and_seal(
      *contents, report,
      [&](std::size_t word, std::vector<Cases>& inputs, std::vector<Cases>& outputs) {
        Random random(options.seed, Stream::probes, word);
        const auto coins = [&] { return Cases{random.bits()} << 32U | random.bits(); };
        for (std::size_t j = 0; j < inputs.size(); ++j) {
          // Even odds alone would never satisfy a wide AND, so some words lean either way.
          inputs[j] = exhaustive ? 0 : coins();
          for (std::size_t lean = exhaustive ? 0 : word / 2 % 5; lean > 0; --lean)
            inputs[j] = word % 2 == 0 ? inputs[j] & coins() : inputs[j] | coins();
          for (std::size_t k = 0; k < case_bits && exhaustive; ++k)
            inputs[j] |= ((word * case_bits + k) >> j & 1U) << k;
        }
        outputs = netlist.simulate(inputs);
      },
      options, monitor);
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace

CircuitReport from_table(const table::Table& table, const CircuitOptions& options) {
  const Stopwatch stopwatch;
  Monitor monitor(options.on_progress);
  const TruthTable truth = to_truth_table(table, options.outputs);
  Ports ports{{}, {}, truth.signed_values};
  for (std::size_t j = 0; j < table.columns.size(); ++j)
    (j < truth.inputs ? ports.inputs : ports.outputs).push_back(table.columns[j].name);
  const auto contents = with_ports(truth_table_layers(truth, monitor), ports);
  CircuitReport report{.network = Network(contents), .checked_points = truth.rows.size()};
  check_and_seal(
      *contents, report,
      [&](std::size_t word, std::vector<Cases>& inputs, std::vector<Cases>& outputs) {
        for (std::size_t j = 0; j < table.columns.size(); ++j) {
          Cases& cases = j < truth.inputs ? inputs[j] : outputs[j - truth.inputs];
          cases = 0;
          for (std::size_t k = 0; k < std::min(case_bits, truth.rows.size() - word * case_bits);
               ++k)
            cases |= (truth.rows[word * case_bits + k] >> j & 1U) << k;
        }
      },
      options, monitor);
  report.seconds = stopwatch.seconds();
  return report;
}

io::Json to_json(const CircuitReport& report) {
  const std::vector<Layer>& layers = report.network.layers();
  io::Json json = RANKSTREAM_JSON(report.error, report.evidence, report.checked_points,
                                  report.gates, report.units, report.pass_through);
  json.update({{"tolerance", nullptr},
               {"tolerance_met", nullptr},
               {"inputs", layers[0].inputs},
               {"outputs", layers.back().outputs},
               {"depth", layers.size()}});
  return json;
}

}  // namespace approximation

CircuitReport circuit(const std::filesystem::path& path, const CircuitOptions& options) {
  const std::string source = io::source_name(path);
  io::Bytes bytes = io::read_file(path);
  io::unwrap(bytes, source);
  if (!io::is_npy(bytes.view())) {
    bytes = io::decode(std::move(bytes), {}, source).bytes;
    if (approximation::is_netlist(bytes.view()))
      return approximation::from_netlist(bytes.view(), source, options);
  }
  return approximation::from_table(
      table::parse_table(std::move(bytes), infer::open_request(), source), options);
}

CircuitReport circuit_from_netlist(std::string_view text, const CircuitOptions& options) {
  return approximation::from_netlist(text, "The netlist", options);
}

}  // namespace rankstream
