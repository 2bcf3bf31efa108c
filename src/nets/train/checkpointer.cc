#include "nets/train/checkpointer.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "io/atomic_file.h"
#include "io/bytes.h"

namespace rankstream::training {
namespace {

// A model is a safetensors file too, and must not give way to an unfinished run.
void require_checkpoint_or_nothing(const std::filesystem::path& path) {
  io::require_replaceable(path, io::Content::safetensors);
  std::error_code ignored;
  if (!is_regular_file(path, ignored) || file_size(path, ignored) == 0) return;
  const io::Json saved = io::Json::parse(io::read_safetensors(path).metadata, nullptr, false);
  if (saved.contains("kind") && saved["kind"] == "checkpoint") return;
  refuse("{}: is no checkpoint, and would be lost to one. Give `checkpoint` another name.",
         path.string());
}

}  // namespace

Checkpointer::Checkpointer(std::optional<CheckpointOptions> options, Communicator& processes,
                           Warnings& warnings)
    : options_(std::move(options)), processes_(processes), warnings_(warnings) {
  if (!options_) return;
  const auto began = Clock::now();
  const std::string source = options_->path.string();
  if (options_->periodic && processes.is_root()) io::require_writable(options_->path);
  if (options_->resume) {
    if (processes.is_root() && !std::filesystem::exists(options_->path)) {
      refuse(
          "{}: there is no checkpoint to resume. Check `checkpoint`, or start without "
          "`resume=true`.",
          source);
    }
    const std::string bytes = processes.from_root(
        processes.is_root() ? std::string(io::read_file(options_->path).view()) : "");
    resumed_.emplace(io::parse_safetensors(bytes, source), source);
  } else if (processes.is_root()) {
    require_checkpoint_or_nothing(options_->path);
  }
  time_on_files_ += Clock::now() - began;
}

// It takes a pass over the rows, which a run that never saves is spared.
const io::Json& Checkpointer::identity() {
  if (!identity_) identity_ = identify(*context_, *prepared_, start_);
  return *identity_;
}

State Checkpointer::open(const TrainContext& context, const EncodedRows& prepared,
                         model::Parameters start) {
  context_ = &context;
  prepared_ = &prepared;
  if (options_) start_ = start;
  if (options_ && options_->periodic)
    identity();  // All processes take part in that, but not in a tick.
  if (!resumed_) return {.dense = std::move(start)};
  State state = resumed_->restore(context, identity());
  resumed_.reset();
  return state;
}

void Checkpointer::tick(const State& state) {
  if (options_ && options_->periodic && Clock::now() >= due_) save(state, false, false);
}

void Checkpointer::close(const State& state, bool cancelled) {
  if (options_ && (options_->periodic || cancelled)) save(state, !cancelled, cancelled);
}

// A forgotten `resume` must not cost the run that was interrupted.
void Checkpointer::keep_unfinished_run() {
  const std::string source = options_->path.string();
  if (options_->resume || !std::filesystem::is_regular_file(options_->path)) return;
  const io::Bytes bytes = io::read_file(options_->path);
  try {
    if (Checkpoint(io::parse_safetensors(bytes.view(), source), source).is_finished()) return;
  } catch (const InputError&) {
    return;
  }
  io::write_file(source + ".old", bytes.view());
  warnings_.add(
      "{0}: held an unfinished run, which is now in {0}.old. To go on with it, give that to "
      "`checkpoint` with `resume=true`.",
      source);
}

// A failure matters only if the run ends here without a model.
void Checkpointer::save(const State& state, bool finished, bool last_chance) {
  const io::Json& run = identity();
  if (!processes_.is_root()) return;
  const auto began = Clock::now();
  try {
    if (!has_saved_) keep_unfinished_run();
    io::write_file(options_->path,
                   io::format_safetensors(pack_checkpoint(run, state, *context_, finished)));
    has_saved_ = true;
  } catch (const RunError& failure) {
    if (last_chance) throw;
    if (!std::exchange(has_failed_, true))
      warnings_.add("The checkpoint is not up to date, but training goes on. {}", failure.what());
  }
  const auto ended = Clock::now();
  time_on_files_ += ended - began;
  constexpr int work_per_save = 50;
  due_ = ended +
         std::max<Clock::duration>(std::chrono::milliseconds(500), work_per_save * (ended - began));
}

}  // namespace rankstream::training
