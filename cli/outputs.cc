#include "outputs.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "core/text.h"
#include "io/atomic_file.h"

namespace rankstream::cli {
namespace {

namespace fs = std::filesystem;

bool is_standard_input(const fs::path& path) {
  struct stat input {};
  struct stat file {};
  return fstat(STDIN_FILENO, &input) == 0 && stat(path.c_str(), &file) == 0 &&
         input.st_dev == file.st_dev && input.st_ino == file.st_ino;
}

fs::path resolved(const fs::path& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
}

void require_safetensors_name(const fs::path& output) {
  for (const char* other : {".onnx", ".c", ".lp", ".csv", ".npy", ".html"}) {
    if (output.extension() != other) continue;
    refuse(
        "{}: this command writes a safetensors file, not {}. Name it .safetensors; `rankstream "
        "export` turns a network into other formats.",
        output.string(), other);
  }
}

}  // namespace

void require_outputs(const Outputs& outputs, Paths inputs) {
  for (const auto& output : {outputs.model, outputs.page, outputs.other}) {
    if (output) require_output(*output, inputs);
    inputs.push_back(output);
  }
  if (outputs.model) {
    require_safetensors_name(*outputs.model);
    io::require_replaceable(*outputs.model, io::Content::safetensors);
  }
  if (outputs.page) io::require_replaceable(*outputs.page, io::Content::page);
}

void require_output(const fs::path& output, const Paths& inputs) {
  if (output == "-") refuse("This output cannot go to standard output. Name a file.");
  io::require_writable(output);
  std::error_code ignored;
  if (fs::is_other(output, ignored)) return;
  if (is_standard_input(output)) {
    refuse("{}: is this command's standard input, so it would be lost. Choose another name.",
           output.string());
  }
  const fs::path place = resolved(output);
  for (const auto& input : inputs) {
    if (!input || *input == "-") continue;
    const fs::path used = resolved(*input);
    if (fs::equivalent(output, *input, ignored) || place == used) {
      refuse("{}: this command also uses that file{}, so it would be lost. Choose another name.",
             output.string(), output == *input ? "" : ", as " + input->string());
    }
    if (fs::is_directory(used, ignored) && std::ranges::mismatch(used, place).in1 == used.end()) {
      refuse("{}: lies in the folder {}, which this command reads. Choose a place outside it.",
             output.string(), input->string());
    }
  }
}

fs::path unfinished_path(const fs::path& output) {
  if (!fs::is_regular_file(output) || fs::is_empty(output)) return output;
  for (int count = 1;; ++count) {
    fs::path beside = output;
    beside.replace_extension(fmt::format(".unfinished{}{}", count > 1 ? std::to_string(count) : "",
                                         output.extension().string()));
    if (!fs::exists(fs::symlink_status(beside))) return beside;
  }
}

}  // namespace rankstream::cli
