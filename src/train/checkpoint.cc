#include "train/checkpoint.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/crc.h"
#include "features/checksum.h"
#include "io/envelope.h"
#include "train/report.h"

namespace rankstream::training {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Windows, length, done, dense_until, pause, retried, first_norm,
                                   tried, spent, gained, debt)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Counters, step, streamed_steps, usual_loss, recent_loss, checks,
                                   error, worst_error, note, next_check, windows, judged_epoch,
                                   best_epoch, best_loss)

namespace {

using io::Json;
using model::Parameters;

constexpr std::array groups{
    std::pair{"dense", &State::dense}, std::pair{"reduced", &State::reduced},
    std::pair{"first_moments", &State::first_moments},
    std::pair{"second_moments", &State::second_moments}, std::pair{"best", &State::best}};

std::string hexadecimal(std::uint32_t checksum) { return fmt::format("{:08x}", checksum); }

std::string checksum_of(const io::TensorFile& file, const Json& counters) {
  Crc crc;
  for (const auto& [name, tensor] : file.tensors) crc.add(tensor.bytes());
  crc.add(counters.dump());
  return hexadecimal(crc.value());
}

io::StoredTensor pack(const FloatMatrix& matrix) {
  std::vector<float> values(matrix.rows() * matrix.columns());
  copy(matrix, {values.data(), matrix.rows(), matrix.columns(), matrix.columns()});
  return {{matrix.rows(), matrix.columns()}, std::move(values)};
}

FloatMatrix unpack(const io::TensorFile& file, const std::string& name) {
  const auto found = file.tensors.find(name);
  if (found == file.tensors.end()) return {};
  const std::vector<std::size_t>& shape = found->second.shape;
  const auto* values = std::get_if<std::vector<float>>(&found->second.values);
  if (shape.size() != 2 || values == nullptr || values->empty()) return {};
  return FloatMatrix(ConstView{values->data(), shape[0], shape[1], shape[1]});
}

Json data_json(const Identity& identity) {
  return {{"rows", identity.rows},       {"features", identity.features},
          {"outputs", identity.outputs}, {"checksum", identity.data},
          {"weights", identity.weights}, {"start", identity.start}};
}

std::vector<std::string> differences(const Json& saved, const Identity& identity) {
  std::vector<std::string> found;
  const Json data = data_json(identity);
  const auto differs = [&](const char* key) { return saved.at("data").at(key) != data[key]; };
  for (const char* key : {"rows", "features", "outputs"}) {
    if (!differs(key)) continue;
    found.push_back(fmt::format("the data has {} {} to train on, not {}", data[key].dump(), key,
                                printable(saved["data"][key].dump())));
  }
  const bool other_size = !found.empty();
  const Json settings = to_json(identity.settings);
  for (const auto& [key, value] : settings.items()) {
    // These follow the number of rows unless they are given.
    const bool derived = key == "epochs" || key == "batch_size" || key == "l2" ||
                         key == "learning_rate" || key == "patience";
    if (saved.at("settings").at(key) == value || (other_size && derived)) continue;
    const Message flag(("`" + key + "`").c_str());
    found.push_back(fmt::format("{} is {}, not {}", flag, value.dump(),
                                printable(saved["settings"][key].dump())));
  }
  if (found.empty() && differs("checksum")) found.emplace_back("the data holds other values");
  if (found.empty() && differs("weights"))
    found.emplace_back(Message("`weights` or `class_weights` differ").text);
  if (differs("start")) found.emplace_back(Message("`init` differs").text);
  return found;
}

bool has_shape(const Parameters& parameters, std::vector<std::size_t> widths, std::size_t inputs) {
  widths.insert(widths.begin(), inputs);
  if (parameters.layers.size() + 1 != widths.size()) return false;
  for (std::size_t i = 0; i < parameters.layers.size(); ++i) {
    const FloatMatrix& layer = parameters.layers[i];
    if (layer.rows() != widths[i] + 1 || layer.columns() != widths[i + 1]) return false;
  }
  return true;
}

// The kernels trust these shapes, so a file must not be able to choose them.
bool is_consistent(const State& state, const Job& job, std::size_t outputs) {
  std::vector<std::size_t> widths = job.settings.hidden;
  widths.push_back(outputs);
  const std::size_t features = job.features();
  const bool streamed = !state.reduced.empty();
  const std::size_t trained = streamed ? state.basis.columns() : features;
  const auto fits = [&](const Parameters& part, bool needed, std::size_t inputs) {
    return needed ? has_shape(part, widths, inputs) : part.empty();
  };
  const Counters& counters = state.counters;
  const Windows& windows = counters.windows;
  const bool adam = job.settings.optimizer == Optimizer::adam;
  const bool gd = job.settings.optimizer == Optimizer::gd;
  const bool needs_basis = streamed || (gd && windows.dense_until < job.steps() &&
                                        job.settings.remainder == Remainder::carry);
  return (state.basis.empty()
              ? !needs_basis
              : state.basis.rows() == features && state.basis.columns() <= features) &&
         fits(state.dense, !streamed || gd || job.given_start, features) &&
         fits(state.reduced, streamed, trained) &&
         fits(state.first_moments, adam || job.settings.momentum > 0, trained) &&
         fits(state.second_moments, adam, trained) &&
         fits(state.best, !state.best.empty(), features) && counters.step + counters.checks > 0 &&
         counters.step <= job.steps() &&
         (windows.done == 0
              ? !(gd && streamed)
              : streamed && windows.done < windows.length && windows.done <= counters.step);
}

}  // namespace

Identity identify(const Job& job, const features::Prepared& prepared, const Parameters& start) {
  return {job.settings,
          job.total_rows,
          job.features(),
          start.layers.back().columns(),
          hexadecimal(features::checksum(prepared, job.pool, job.processes)),
          hexadecimal(prepared.weights_checksum),
          job.given_start ? hexadecimal(start.checksum()) : ""};
}

io::TensorFile pack_checkpoint(const Identity& identity, const State& state, const Job& job,
                               bool finished) {
  io::TensorFile file;
  for (const auto& [name, member] : groups) {
    const std::vector<FloatMatrix>& layers = (state.*member).layers;
    for (std::size_t i = 0; i < layers.size(); ++i) {
      file.tensors[fmt::format("{}.{}", name, i)] = pack(layers[i]);
    }
  }
  if (!state.basis.empty()) file.tensors["basis"] = pack(state.basis);
  file.metadata =
      io::seal_envelope("checkpoint", {{"settings", to_json(identity.settings)},
                                       {"data", data_json(identity)},
                                       {"parts", job.pool.parts()},
                                       {"workers", job.processes.count()},
                                       {"finished", finished},
                                       {"counters", state.counters},
                                       {"checksum", checksum_of(file, state.counters)}});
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
        saved.at("checksum") != checksum_of(file_, saved.at("counters"))) {
      refuse("{}: is corrupt: its checksum does not match. Start again without `resume=true`.",
             source_);
    }
    finished_ = saved.value("finished", false);
  });
}

State Checkpoint::restore(const Job& job, const Identity& identity) const {
  State state;
  io::reading_metadata(source_, [&] {
    const Json saved = Json::parse(file_.metadata);
    if (const auto found = differences(saved, identity); !found.empty()) {
      refuse(
          "{}: was made by another run. This time {}. Repeat the original command, or start "
          "afresh without `resume=true`.",
          source_, fmt::join(found, "; "));
    }
    saved.at("counters").get_to(state.counters);
  });
  for (const auto& [name, member] : groups) {
    std::vector<FloatMatrix>& layers = (state.*member).layers;
    while (file_.tensors.contains(fmt::format("{}.{}", name, layers.size()))) {
      layers.push_back(unpack(file_, fmt::format("{}.{}", name, layers.size())));
    }
  }
  state.basis = unpack(file_, "basis");
  if (!is_consistent(state, job, identity.outputs)) {
    refuse("{}: is corrupt: its tensors do not fit the run. Start again without `resume=true`.",
           source_);
  }
  return state;
}

}  // namespace rankstream::training
