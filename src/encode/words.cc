#include "encode/words.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "core/crc.h"
#include "core/random.h"
#include "io/unicode.h"

namespace rankstream::encode {
namespace {

// Saved models depend on these hashes.
std::uint32_t bucket_of(std::uint64_t hash) { return static_cast<std::uint32_t>(hash >> 40U); }

// A mistyped word keeps most of its runs of three characters. A space stands for each of its ends.
void add_grams(const std::string& word, std::vector<std::uint32_t>& buckets) {
  std::vector<std::uint64_t> characters{' '};
  for (const unsigned char byte : word) {
    if ((byte & 0xC0U) != 0x80U) characters.push_back(0);
    characters.back() = characters.back() << 8U | byte;
  }
  characters.push_back(' ');
  for (std::size_t i = 2; i < characters.size(); ++i)
    buckets.push_back(bucket_of(
        scramble(scramble(scramble(0, characters[i - 2]), characters[i - 1]), characters[i])));
}

// Ascending, with repeats.
std::vector<std::uint32_t> buckets_of(std::string_view text, bool grams) {
  std::vector<std::uint32_t> buckets;
  std::uint64_t before = 0;
  for (const std::string& word : io::split_words(text)) {
    if (grams) {
      add_grams(word, buckets);
      continue;
    }
    Crc crc;
    crc.add(word);
    const std::uint64_t hash = scramble(0, crc.value());
    if (!buckets.empty()) buckets.push_back(bucket_of(scramble(before, hash)));
    buckets.push_back(bucket_of(hash));
    before = hash;
  }
  std::ranges::sort(buckets);
  return buckets;
}

}  // namespace

WordCode fit_words(std::size_t input, const std::vector<spec::Level>& texts, bool grams) {
  constexpr std::size_t most_counted = std::size_t{1} << 19U;
  std::unordered_map<std::uint32_t, std::size_t> counts;
  std::size_t total = 0;
  for (const spec::Level& text : texts) {
    Interrupt::poll();
    total += text.rows;
    std::vector<std::uint32_t> buckets = buckets_of(text.spelling, grams);
    buckets.erase(std::ranges::unique(buckets).begin(), buckets.end());
    for (const std::uint32_t bucket : buckets) counts[bucket] += text.rows;
    if (counts.size() <= most_counted) continue;
    for (std::size_t floor = 1; counts.size() > most_counted / 2; ++floor)
      std::erase_if(counts, [&](const auto& entry) { return entry.second <= floor; });
  }
  // A word that one row has can only memorise that row, and the model's size follows the buckets.
  constexpr std::size_t most_kept = std::size_t{1} << 16U;
  std::vector<std::pair<std::size_t, std::uint32_t>> kept;
  for (const auto& [bucket, count] : counts) {
    if (count > 1) kept.emplace_back(count, bucket);
  }
  std::ranges::sort(kept, std::greater());
  kept.resize(std::min(kept.size(), most_kept));
  std::ranges::sort(kept, {}, [](const auto& entry) { return entry.second; });
  WordCode code{.input = input, .grams = grams};
  for (const auto& [count, bucket] : kept) {
    code.buckets.push_back(static_cast<float>(bucket));
    code.weights.push_back(1 +
                           std::log(static_cast<float>(total + 1) / static_cast<float>(count + 1)));
  }
  return code;
}

void append_words(const WordCode& code, std::string_view text, std::size_t first,
                  std::vector<kernels::Entry>& entries) {
  const std::vector<std::uint32_t> buckets = buckets_of(text, code.grams);
  const std::size_t start = entries.size();
  float square = 0;
  for (auto next = buckets.begin(); next != buckets.end();) {
    const auto bucket = static_cast<float>(*next);
    const auto end = std::upper_bound(next, buckets.end(), *next);
    const auto repeats = static_cast<float>(end - std::exchange(next, end));
    const auto found = std::ranges::lower_bound(code.buckets, bucket);
    if (found == code.buckets.end() || *found != bucket) continue;
    const auto place = static_cast<std::size_t>(found - code.buckets.begin());
    const float weight = (1 + std::log(repeats)) * code.weights[place];
    entries.push_back({static_cast<std::uint32_t>(first + place), weight});
    square += weight * weight;
  }
  for (kernels::Entry& entry : std::span(entries).subspan(start)) entry.value /= std::sqrt(square);
}

}  // namespace rankstream::encode
