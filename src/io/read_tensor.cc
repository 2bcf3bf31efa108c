#include "io/read_tensor.h"

#include <utility>

#include "core/text.h"
#include "io/decompress.h"
#include "io/npy.h"
#include "io/safetensors.h"
#include "io/tns.h"
#include "io/unicode.h"

namespace rankstream {
namespace io {
namespace {

Tensor pick_tensor(TensorFile file, const std::string& name, std::string_view source) {
  const auto found =
      name.empty() && file.tensors.size() == 1 ? file.tensors.begin() : file.tensors.find(name);
  if (found != file.tensors.end()) return {found->second.shape, found->second.take<double>()};
  std::vector<std::string> names;
  names.reserve(file.tensors.size());
  for (const auto& entry : file.tensors) names.push_back(in_quotes(entry.first));
  refuse("{}: holds {}: {}. Choose one with `name`.", source, counted(names.size(), "tensor"),
         some_of(names));
}

AnyTensor parse_any(Bytes bytes, const std::string& name, const std::string& source) {
  unwrap(bytes, source);
  if (is_safetensors(bytes.view())) {
    return pick_tensor(parse_safetensors(bytes.view(), source), name, source);
  }
  if (!name.empty()) refuse("{}: is not a safetensors file. Leave `name` out.", source);
  if (is_npy(bytes.view())) {
    const PackedArray layout = npy_layout(bytes.view(), source);
    return Tensor{layout.shape, unpack_numbers(bytes.view(), layout, source)};
  }
  return read_tns(decode(std::move(bytes), {}, source).bytes.view(), source);
}

}  // namespace

Tensor parse_tensor(Bytes bytes, const ReadTensorOptions& options, const std::string& source) {
  AnyTensor found = parse_any(std::move(bytes), options.name, source);
  if (const auto* sparse = std::get_if<SparseTensor>(&found))
    return to_dense(*sparse, options.unlisted_missing, source);
  return std::get<Tensor>(std::move(found));
}

}  // namespace io

std::variant<Tensor, SparseTensor> read_any_tensor(const std::filesystem::path& path,
                                                   const std::string& name) {
  return io::parse_any(io::read_file(path), name, io::source_name(path));
}

Tensor read_tensor(const std::filesystem::path& path, const ReadTensorOptions& options) {
  return io::parse_tensor(io::read_file(path), options, io::source_name(path));
}

}  // namespace rankstream
