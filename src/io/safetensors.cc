#include "io/safetensors.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "core/crc.h"
#include "core/matrix.h"
#include "core/shape.h"
#include "io/json.h"
#include "io/packed_array.h"

namespace rankstream::io {
namespace {

constexpr std::size_t length_bytes = sizeof(std::uint64_t);
constexpr const char* metadata_key = "rankstream";
constexpr const char* checksum_key = "rankstream.crc32";

// Of what the file means, so that a tool may write the same contents in another order.
std::string checksum_of(const TensorFile& file) {
  Crc crc;
  crc.add(file.metadata);
  for (const auto& [name, tensor] : file.tensors) {
    crc.add(fmt::format("{}:{}:", name, fmt::join(tensor.shape, ",")));
    crc.add(tensor.bytes());
  }
  return fmt::format("{:08x}", crc.value());
}

std::uint64_t header_length(std::string_view bytes) {
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), length_bytes);
  return length;
}

PackedArray layout_of(const std::string& type) {
  if (type == "BOOL") return {'b', 1};
  if (type == "BF16") return {'B', 2};
  for (const auto& [letter, code] : {std::pair{'F', 'f'}, {'I', 'i'}, {'U', 'u'}}) {
    for (const std::size_t bytes : {1, 2, 4, 8}) {
      if (type == fmt::format("{}{}", letter, 8 * bytes)) return {code, bytes};
    }
  }
  return {.item_bytes = 0};
}

// `unclaimed` keeps tensors that overlap from adding up to more than the file holds.
StoredTensor read_stored(const std::string& name, const Json& entry, std::string_view data,
                         std::size_t& unclaimed, std::string_view source) {
  const auto type = entry.at("dtype").get<std::string>();
  PackedArray layout = layout_of(type);
  if (layout.item_bytes == 0) {
    refuse("{}: tensor {} has type {}. Save it as F32 or F64.", source, in_quotes(name),
           printable(type));
  }
  for (const Json& length : entry.at("shape")) layout.shape.push_back(count_from(length));
  const std::size_t bytes = saturating_product(entries(layout.shape), layout.item_bytes);
  const std::size_t begin = count_from(entry.at("data_offsets").at(0));
  const std::size_t end = count_from(entry.at("data_offsets").at(1));
  if (begin > end || end > data.size() || end - begin != bytes || bytes > unclaimed) {
    refuse("{}: tensor {} does not fit the file, which is cut short or corrupt. Copy it again.",
           source, in_quotes(name));
  }
  unclaimed -= bytes;
  data = data.substr(begin, bytes);
  const auto kept = [&]<class T>(T) -> StoredTensor {
    std::vector<T> values(bytes / sizeof(T));
    std::ranges::copy(data, reinterpret_cast<char*>(values.data()));
    return {layout.shape, std::move(values)};
  };
  if (type == "F32") return kept(float{});
  if (type == "U16") return kept(std::uint16_t{});
  if (type == "I16") return kept(std::int16_t{});
  if (type == "I8") return kept(std::int8_t{});
  return {layout.shape, unpack_numbers(data, layout, source)};
}

}  // namespace

std::string_view StoredTensor::bytes() const {
  return std::visit(
      []<class T>(const std::vector<T>& all) {
        return std::string_view(reinterpret_cast<const char*>(all.data()), all.size() * sizeof(T));
      },
      values);
}

bool is_safetensors(std::string_view bytes) {
  return bytes.size() > length_bytes && bytes[length_bytes] == '{' &&
         header_length(bytes) <= max_header_bytes;
}

TensorFile parse_safetensors(std::string_view bytes, std::string_view source) {
  if (!is_safetensors(bytes)) {
    refuse("{}: is not a safetensors file. Give a file that rankstream wrote.", source);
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
        file.tensors[name] = read_stored(name, entry, data, unclaimed, source);
      } else if (entry.contains(metadata_key)) {
        file.metadata = entry.at(metadata_key).get<std::string>();
      }
    }
    const Json saved = header.value("__metadata__", Json::object());
    file.altered = saved.contains(checksum_key) && saved[checksum_key] != checksum_of(file);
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

TensorFile read_safetensors(const std::filesystem::path& path) {
  return parse_safetensors(read_file(path).view(), source_name(path));
}

std::string format_safetensors(const TensorFile& file) {
  Json header = Json::object();
  if (!file.metadata.empty())
    header["__metadata__"] = {{metadata_key, file.metadata}, {checksum_key, checksum_of(file)}};
  // The widest come first, so that each is aligned.
  std::vector<const decltype(file.tensors)::value_type*> order;
  order.reserve(file.tensors.size());
  for (const auto& entry : file.tensors) order.push_back(&entry);
  std::ranges::sort(order, {}, [](const auto* entry) {
    const auto width = [](const auto& all) { return int{sizeof(all[0])}; };
    return std::pair(-std::visit(width, entry->second.values), std::string_view(entry->first));
  });
  std::size_t used = 0;
  for (const auto* entry : order) {
    const auto& [name, tensor] = *entry;
    const std::size_t end = used + tensor.bytes().size();
    header[name] = {
        {"dtype", std::array{"F32", "F64", "U16", "I16", "I8"}.at(tensor.values.index())},
        {"shape", tensor.shape},
        {"data_offsets", {used, end}}};
    used = end;
  }
  std::string text = header.dump();
  text.resize(round_up(text.size(), length_bytes), ' ');
  const std::uint64_t length = text.size();
  if (length > max_header_bytes) {
    refuse<RunError>(
        "The names of the columns and categories pass the 100 MB that a safetensors "
        "header can hold. Leave out the longest text columns with `ignore`.");
  }

  std::string bytes(reinterpret_cast<const char*>(&length), length_bytes);
  bytes.reserve(length_bytes + length + used);
  bytes += text;
  for (const auto* entry : order) bytes += entry->second.bytes();
  return bytes;
}

}  // namespace rankstream::io
