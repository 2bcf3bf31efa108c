#include "formats/safetensors.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "core/matrix.h"
#include "formats/json.h"

namespace rankstream::formats {
namespace {

constexpr std::size_t length_bytes = sizeof(std::uint64_t);
constexpr const char* metadata_key = "rankstream";

std::uint64_t header_length(std::string_view bytes) {
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), length_bytes);
  return length;
}

template <class Stored>
std::vector<float> read_values(std::string_view bytes) {
  std::vector<float> values(bytes.size() / sizeof(Stored));
  for (std::size_t i = 0; i < values.size(); ++i) {
    Stored value = 0;
    std::memcpy(&value, bytes.data() + i * sizeof value, sizeof value);
    values[i] = static_cast<float>(value);
  }
  return values;
}

// `unclaimed` keeps tensors that overlap from adding up to more than the file holds.
StoredTensor read_tensor(const std::string& name, const Json& entry, std::string_view data,
                         std::size_t& unclaimed, std::string_view source) {
  const auto type = entry.at("dtype").get<std::string>();
  if (type != "F32" && type != "F64") {
    refuse("{}: tensor {} has type {}. Save it as F32 or F64.", source, in_quotes(name),
           printable(type));
  }
  StoredTensor tensor;
  std::size_t bytes = type == "F32" ? sizeof(float) : sizeof(double);
  bool overflow = false;
  for (const Json& length : entry.at("shape")) {
    tensor.shape.push_back(count_from(length));
    overflow = __builtin_mul_overflow(bytes, tensor.shape.back(), &bytes) || overflow;
  }
  const std::size_t begin = count_from(entry.at("data_offsets").at(0));
  const std::size_t end = count_from(entry.at("data_offsets").at(1));
  if (overflow || begin > end || end > data.size() || end - begin != bytes || bytes > unclaimed) {
    refuse("{}: tensor {} does not fit the file, which is cut short or corrupt. Copy it again.",
           source, in_quotes(name));
  }
  unclaimed -= bytes;
  data = data.substr(begin, bytes);
  tensor.values = type == "F32" ? read_values<float>(data) : read_values<double>(data);
  return tensor;
}

}  // namespace

bool is_safetensors(std::string_view bytes) {
  return bytes.size() > length_bytes && bytes[length_bytes] == '{' &&
         header_length(bytes) <= max_header_bytes;
}

TensorFile parse_safetensors(std::string_view bytes, std::string_view source) {
  if (!is_safetensors(bytes)) {
    refuse("{}: is not a safetensors file. Give a file that `rankstream train` wrote.", source);
  }
  const std::size_t length = header_length(bytes);
  bytes.remove_prefix(length_bytes);
  if (length > bytes.size()) refuse("{}: is cut short in its header. Copy it again.", source);
  const std::string_view data = bytes.substr(length);
  std::size_t unclaimed = data.size();
  TensorFile file;
  try {
    const Json header = parse_json(bytes.substr(0, length), source);
    for (const auto& [name, entry] : header.items()) {
      if (name != "__metadata__") {
        file.tensors[name] = read_tensor(name, entry, data, unclaimed, source);
      } else if (entry.contains(metadata_key)) {
        file.metadata = entry.at(metadata_key).get<std::string>();
      }
    }
  } catch (const Json::exception& failure) {
    refuse("{}: its header is corrupt ({}). Copy the file again.", source,
           printable(failure.what()));
  }
  if (unclaimed > 0) {
    refuse("{}: {} belong to no tensor, so the file is corrupt. Copy it again.", source,
           counted(unclaimed, "byte"));
  }
  return file;
}

std::string format_safetensors(const TensorFile& file) {
  Json header = Json::object();
  if (!file.metadata.empty()) header["__metadata__"][metadata_key] = file.metadata;
  std::size_t used = 0;
  for (const auto& [name, tensor] : file.tensors) {
    const std::size_t end = used + tensor.values.size() * sizeof(float);
    header[name] = {{"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {used, end}}};
    used = end;
  }
  std::string text = header.dump();
  text.resize(round_up(text.size(), length_bytes), ' ');
  const std::uint64_t length = text.size();
  if (length > max_header_bytes) {
    throw RunError(
        "The names of the columns and categories pass the 100 MB that a safetensors "
        "header can hold. Leave out the longest text columns with --ignore.");
  }

  std::string bytes(reinterpret_cast<const char*>(&length), length_bytes);
  bytes.reserve(length_bytes + length + used);
  bytes += text;
  for (const auto& [name, tensor] : file.tensors) {
    bytes.append(reinterpret_cast<const char*>(tensor.values.data()),
                 tensor.values.size() * sizeof(float));
  }
  return bytes;
}

}  // namespace rankstream::formats
