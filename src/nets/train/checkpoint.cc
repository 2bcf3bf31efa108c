#include "nets/train/checkpoint.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>
#include <variant>

#include "core/crc.h"
#include "io/envelope.h"
#include "nets/train/report.h"

namespace rankstream::training {

namespace {

using io::Json;
using model::Parameters;

// These two functions are the format, which docs/developers/formats.md describes. A counter that a
// file lacks keeps its initial value, so one can be added without a migration. Names are never
// reused.
template <class AnyState, class Visit>
void for_each_counter(AnyState& state, const Visit& visit) {
  visit("/step", state.counters.step);
  visit("/streamed_steps", state.counters.streamed_steps);
  visit("/usual_loss", state.counters.usual_loss);
  visit("/recent_loss", state.counters.recent_loss);
  visit("/checks", state.counters.checks);
  visit("/error", state.counters.error);
  visit("/worst_error", state.counters.worst_error);
  visit("/note", state.counters.note);
  visit("/next_check", state.counters.next_check);
  visit("/next_search", state.counters.next_search);
  visit("/searches", state.counters.searches);
  visit("/gain", state.counters.gain);
  visit("/rounding", state.counters.rounding);
  visit("/unrounded", state.counters.unrounded);
  visit("/loss_at_rounding", state.counters.loss_at_rounding);
  visit("/decay_clock", state.counters.decay_clock.l2);
  visit("/weight_decay_clock", state.counters.decay_clock.decay);
  visit("/judged_epoch", state.plateau.epoch);
  visit("/best_epoch", state.plateau.gain_epoch);
  if (!state.best.empty()) visit("/best_loss", state.plateau.best);
  visit("/windows/length", state.windows.length);
  visit("/windows/done", state.windows.done);
  visit("/windows/dense_until", state.windows.dense_until);
  visit("/windows/pause", state.windows.pause);
  visit("/windows/retried", state.windows.retried);
  visit("/windows/first_norm", state.windows.first_norm);
  visit("/windows/tried", state.windows.tried);
  visit("/windows/spent", state.windows.spent);
  visit("/windows/gained", state.windows.gained);
  visit("/windows/debt", state.windows.debt);
  visit("/windows/tolerance", state.windows.tolerance);
}

template <class AnyState, class Visit>
void for_each_group(AnyState& state, const Visit& visit) {
  visit("dense", state.dense.layers);
  visit("reduced", state.reduced.layers);
  visit("first_moments", state.moments.first.layers);
  visit("second_moments", state.moments.second.layers);
  visit("best", state.best.layers);
}

std::string hexadecimal(std::uint32_t checksum) { return fmt::format("{:08x}", checksum); }

std::string checksum_of(const io::TensorFile& file, const Json& counters) {
  Crc crc;
  for (const auto& [name, tensor] : file.tensors) crc.add(tensor.bytes());
  crc.add(counters.dump());
  return hexadecimal(crc.value());
}

io::StoredTensor pack(const std::vector<optim::RowHistory>& rows) {
  std::vector<double> values;
  for (const auto& [step, clock, speed, second] : rows)
    values.insert(values.end(), {step, clock.l2, clock.decay, speed, second});
  return {{rows.size(), 5}, std::move(values)};
}

std::vector<optim::RowHistory> unpack_histories(const io::TensorFile& file) {
  std::vector<optim::RowHistory> rows;
  const auto found = file.tensors.find("sparse_rows");
  if (found == file.tensors.end()) return rows;
  const auto* values = std::get_if<std::vector<double>>(&found->second.values);
  for (std::size_t i = 0; values != nullptr && i + 5 <= values->size(); i += 5) {
    const double* row = &(*values)[i];
    rows.push_back({row[0], {row[1], row[2]}, row[3], row[4]});
  }
  return rows;
}

FloatMatrix unpack(const io::TensorFile& file, const std::string& name) {
  const auto found = file.tensors.find(name);
  if (found == file.tensors.end()) return {};
  const std::vector<std::size_t>& shape = found->second.shape;
  const auto* values = std::get_if<std::vector<float>>(&found->second.values);
  if (shape.size() != 2 || values == nullptr || values->empty()) return {};
  return FloatMatrix(ConstView{values->data(), shape[0], shape[1], shape[1]});
}

std::vector<std::string> differences(const Json& saved, const io::Json& identity) {
  std::vector<std::string> found;
  const Json& data = identity["data"];
  const auto differs = [&](const char* key) { return saved.at("data").at(key) != data[key]; };
  for (const char* key : {"rows", "features", "outputs"}) {
    if (!differs(key)) continue;
    found.push_back(fmt::format("the data has {} {} to train on, not {}", data[key].dump(), key,
                                printable(saved["data"][key].dump())));
  }
  const bool other_size = !found.empty();
  const Json unset = to_json(TrainSettings());  // Stands for a setting that is newer than the file.
  for (const auto& [key, value] : identity["settings"].items()) {
    // These follow the number of rows unless they are given.
    const bool derived = key == "epochs" || key == "batch_size" || key == "l2" ||
                         key == "learning_rate" || key == "patience" || key == "tolerance";
    if (saved.at("settings").value(key, unset[key]) == value || (other_size && derived)) continue;
    if (key == "auto_precision") {
      if (saved["settings"].value("precision", unset["precision"]) !=
          identity["settings"]["precision"])
        continue;
      found.push_back(message("`precision` is {}automatic", value == true ? "" : "not ").text);
      continue;
    }
    const Message flag(("`" + key + "`").c_str());
    found.push_back(fmt::format("{} is {}, not {}", flag, value.dump(),
                                printable(saved["settings"].value(key, unset[key]).dump())));
  }
  if (found.empty() && differs("checksum")) found.emplace_back("the data holds other values");
  if (found.empty() && differs("weights"))
    found.emplace_back(Message("`weights` or `class_weights` differ").text);
  if (differs("start")) found.emplace_back(Message("`init` differs").text);
  return found;
}

// The kernels trust these shapes, so a file must not be able to choose them.
bool is_consistent(const State& state, const TrainContext& context, std::size_t outputs) {
  std::vector<std::size_t> widths = context.settings.hidden;
  widths.push_back(outputs);
  const std::size_t features = context.features();
  const bool streamed = !state.reduced.empty();
  const bool sparse = !state.sparse.empty();
  const std::size_t trained = streamed || sparse ? state.basis.columns() : features;
  const auto fits = [&](const Parameters& part, bool needed, std::size_t inputs) {
    if (!needed || part.layers.size() != widths.size()) return !needed && part.empty();
    return std::ranges::equal(
        part.layers, widths, [&](const FloatMatrix& layer, std::size_t units) {
          return layer.rows() == std::exchange(inputs, units) + 1 && layer.columns() == units;
        });
  };
  const Counters& counters = state.counters;
  const stream::Windows& windows = state.windows;
  const bool adam = context.settings.optimizer == Optimizer::adam;
  const bool gd = context.settings.optimizer == Optimizer::gd;
  const bool needs_basis = streamed || (gd && windows.dense_until < context.steps() &&
                                        context.settings.remainder == Remainder::carry);
  return (state.basis.empty()
              ? !needs_basis
              : state.basis.rows() == features && state.basis.columns() <= features) &&
         fits(state.dense, !streamed || gd || context.given_start, features) &&
         fits(state.reduced, streamed, trained) &&
         fits(state.moments.first, adam || context.settings.momentum > 0, trained) &&
         fits(state.moments.second, adam, trained) &&
         (!sparse ||
          (context.sparse_steps && state.basis.empty() && state.sparse.size() == features)) &&
         (state.rates.empty() || (streamed && state.rates.size() == trained)) &&
         fits(state.best, !state.best.empty(), features) && !state.is_new() &&
         counters.step <= context.steps() &&
         (windows.done == 0
              ? !(gd && streamed)
              : streamed && windows.done < windows.length && windows.done <= counters.step);
}

}  // namespace

io::Json identify(const TrainContext& context, const EncodedRows& prepared,
                  const Parameters& start) {
  const std::uint32_t rows = checksum(prepared, context.pool, context.processes);
  const Json data{{"rows", context.total_rows},
                  {"features", context.features()},
                  {"outputs", start.widths().back()},
                  {"checksum", hexadecimal(rows)},
                  {"weights", hexadecimal(prepared.weights_checksum)},
                  {"start", context.given_start ? hexadecimal(start.checksum()) : ""}};
  return {{"settings", to_json(context.settings)}, {"data", data}};
}

io::TensorFile pack_checkpoint(const io::Json& identity, const State& state,
                               const TrainContext& context, bool finished) {
  io::TensorFile file;
  for_each_group(state, [&](const char* name, const std::vector<FloatMatrix>& layers) {
    for (std::size_t i = 0; i < layers.size(); ++i)
      file.tensors[fmt::format("{}.{}", name, i)] = io::stored(layers[i]);
  });
  Json counters;
  for_each_counter(state, [&](const char* name, const auto& value) {
    counters[Json::json_pointer(name)] = value;
  });
  if (!state.basis.empty()) file.tensors["basis"] = io::stored(state.basis);
  if (!state.rates.empty()) file.tensors["rates"] = {{1, state.rates.size()}, state.rates};
  if (!state.sparse.empty()) file.tensors["sparse_rows"] = pack(state.sparse);
  Json all{{"parts", context.pool.parts()},
           {"workers", context.processes.count()},
           {"finished", finished},
           {"counters", counters},
           {"checksum", checksum_of(file, counters)}};
  all.update(identity);
  file.metadata = io::seal_envelope("checkpoint", all);
  return file;
}

Checkpoint::Checkpoint(io::TensorFile file, std::string source)
    : file_(std::move(file)), source_(std::move(source)) {
  if (file_.metadata.empty()) refuse("{}: is not a checkpoint. Check the path.", source_);
  io::reading_metadata(source_, [&] {
    const Json saved = io::open_envelope(file_, "checkpoint", source_);
    parts_ = io::count_from(saved.at("parts"));
    processes_ = io::count_from(saved.at("workers"));
    constexpr std::size_t most_parts = 4096;
    if (parts_ == 0 || parts_ > most_parts ||
        (saved.contains("checksum") &&
         saved["checksum"] != checksum_of(file_, saved.at("counters")))) {
      refuse("{}: is corrupt: its checksum does not match. Start again without `resume=true`.",
             source_);
    }
    finished_ = saved.value("finished", false);
    settings_ = saved.at("settings");
    earlier = migrate::EarlierRun::of(saved, source_);
  });
}

Regime Checkpoint::regime_among(const std::vector<Regime>& regimes) const {
  const auto found = std::ranges::find_if(regimes, [&](const Regime& regime) {
    return settings_.value("epochs", Json()) == regime.epochs &&
           settings_.value("l2", Json()) == regime.l2;
  });
  return found != regimes.end() ? *found : regimes[0];
}

void Checkpoint::keep_precision(TrainSettings& settings) const {
  io::reading_metadata(source_, [&] {
    if (settings.auto_precision && settings_.value("auto_precision", false))
      settings.precision = io::word_from<StepPrecision>(settings_.at("precision"), source_);
  });
}

State Checkpoint::restore(const TrainContext& context, const io::Json& identity) const {
  State state;
  for_each_group(state, [&](const char* name, std::vector<FloatMatrix>& layers) {
    while (file_.tensors.contains(fmt::format("{}.{}", name, layers.size())))
      layers.push_back(unpack(file_, fmt::format("{}.{}", name, layers.size())));
  });
  io::reading_metadata(source_, [&] {
    Json saved = Json::parse(file_.metadata);
    if (earlier && !earlier->has_same_cells())
      saved.at("data")["checksum"] = identity["data"]["checksum"];
    if (const auto found = differences(saved, identity); !found.empty()) {
      refuse(
          "{}: was made by another run. This time {}. Repeat the original command, or start "
          "afresh without `resume=true`.",
          source_, fmt::join(found, "; "));
    }
    for_each_counter(state, [&](const char* name, auto& value) {
      value = saved.at("counters").value(Json::json_pointer(name), value);
    });
  });
  state.basis = unpack(file_, "basis");
  state.rates = unpack(file_, "rates").flat();
  state.sparse = unpack_histories(file_);
  if (!is_consistent(state, context, identity["data"]["outputs"])) {
    refuse("{}: is corrupt: its tensors do not fit the run. Start again without `resume=true`.",
           source_);
  }
  return state;
}

}  // namespace rankstream::training
