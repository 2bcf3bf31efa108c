#include "outputs.h"

#include "core/text.h"
#include "io/atomic_file.h"

namespace rankstream::cli {

void require_outputs(const Paths& outputs, Paths inputs) {
  for (const auto& output : outputs) {
    if (output) require_output(*output, inputs);
    inputs.push_back(output);
  }
}

void require_output(const std::filesystem::path& output, const Paths& inputs) {
  namespace fs = std::filesystem;
  if (output == "-") refuse("This output cannot go to standard output. Name a file.");
  io::require_writable(output);
  for (const auto& input : inputs) {
    std::error_code ignored;
    if (!input || fs::is_other(output, ignored)) continue;
    if (fs::equivalent(output, *input, ignored) ||
        fs::absolute(output).lexically_normal() ==
            fs::absolute(*input, ignored).lexically_normal()) {
      refuse("{}: this command also uses that file{}, so it would be lost. Choose another name.",
             output.string(), output == *input ? "" : ", as " + input->string());
    }
  }
}

void require_safetensors_name(const std::filesystem::path& output) {
  for (const char* other : {".onnx", ".c", ".lp", ".csv", ".npy", ".html"}) {
    if (output.extension() != other) continue;
    refuse(
        "{}: this command writes a safetensors file, not {}. Name it .safetensors; `rankstream "
        "export` turns a network into other formats.",
        output.string(), other);
  }
}

}  // namespace rankstream::cli
