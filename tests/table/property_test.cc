#include "support/property.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "io/csv_records.h"
#include "io/number.h"
#include "io/safetensors.h"
#include "support/tables.h"
#include "support/writers.h"

namespace rankstream::table {
namespace {

using test::Grid;
using Numbers = std::vector<std::vector<int>>;

std::size_t size_between(std::size_t least, std::size_t most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

Numbers some_numbers(int least, int most) {
  const auto row =
      rc::gen::container<std::vector<int>>(size_between(1, 6), rc::gen::inRange(least, most));
  return *rc::gen::container<Numbers>(size_between(1, 9), row);
}

Grid spelled(const Numbers& numbers) {
  Grid grid;
  for (const auto& row : numbers) {
    grid.emplace_back();
    for (const int value : row) grid.back().push_back(std::to_string(value));
  }
  return grid;
}

template <class T>
std::string packed(const Numbers& numbers, bool big_endian, bool by_column) {
  const std::size_t rows = numbers.size();
  const std::size_t columns = numbers[0].size();
  std::string data;
  for (std::size_t k = 0; k < rows * columns; ++k) {
    const int value = by_column ? numbers[k % rows][k / rows] : numbers[k / columns][k % columns];
    auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(static_cast<T>(value));
    if (big_endian) std::ranges::reverse(bytes);
    data.append(bytes.begin(), bytes.end());
  }
  return data;
}

struct Type {
  const char* numpy;
  char idx;
  std::string (*pack)(const Numbers&, bool, bool);
};

const std::vector<Type> types{
    {"u1", 0x08, packed<std::uint8_t>}, {"i1", 0x09, packed<std::int8_t>},
    {"i2", 0x0B, packed<std::int16_t>}, {"i4", 0x0C, packed<std::int32_t>},
    {"f4", 0x0D, packed<float>},        {"f8", 0x0E, packed<double>},
    {"u2", 0, packed<std::uint16_t>},   {"u4", 0, packed<std::uint32_t>},
    {"u8", 0, packed<std::uint64_t>},   {"i8", 0, packed<std::int64_t>}};

// The file reads back as `expected`, gzipped too, and is refused if cut anywhere past its magic.
void check_binary(const std::string& file, const Numbers& expected) {
  for (const std::string& form : {file, test::compress(file)}) {
    RC_ASSERT(test::grid_of(test::parse(form)) == spelled(expected));
    RC_ASSERT(!test::problem_with(form.substr(0, size_between(6, form.size() - 1))).empty());
  }
}

TEST(Property, NpyReadsBackInEveryTypeAndOrder) {
  test::check_property([](bool big_endian, bool by_column) {
    const Type& type = types[size_between(0, types.size() - 1)];
    const Numbers numbers = some_numbers(type.numpy[0] == 'u' ? 0 : -128, 128);
    check_binary(test::npy(fmt::format("{}{}", big_endian ? '>' : '<', type.numpy),
                           fmt::format("({}, {})", numbers.size(), numbers[0].size()),
                           type.pack(numbers, big_endian, by_column), by_column),
                 numbers);
  });
}

TEST(Property, IdxReadsBackInEveryType) {
  test::check_property([] {
    const Type& type = types[size_between(0, 5)];
    const Numbers numbers = some_numbers(type.numpy[0] == 'u' ? 0 : -128, 128);
    const std::vector shape{static_cast<unsigned>(numbers.size()), 1U,
                            static_cast<unsigned>(numbers[0].size())};
    check_binary(test::idx(type.idx, shape, type.pack(numbers, true, false)), numbers);
  });
}

TEST(Property, LibsvmReadsBackWithoutItsZeros) {
  test::check_property([] {
    Numbers numbers = some_numbers(-2, 3);
    for (auto& row : numbers) row.insert(row.end(), {7, row[0] + 1});
    std::string file;
    for (const auto& row : numbers) {
      file += std::to_string(row.back());
      for (std::size_t j = 0; j + 1 < row.size(); ++j) {
        if (row[j] != 0) file += fmt::format(" {}:{}", j + 1, row[j]);
      }
      file += '\n';
    }
    const Grid grid = test::grid_of(test::parse(file));
    RC_ASSERT(Grid(grid.begin() + 1, grid.end()) == spelled(numbers));
  });
}

std::string some_text() {
  const auto piece =
      rc::gen::element<std::string>("a", "Z", " ", ",", ";", "\t", "\"", "\n", "é", "語", "|", "1");
  return fmt::format(
      "x{}y",
      fmt::join(*rc::gen::resize(6, rc::gen::container<std::vector<std::string>>(piece)), ""));
}

struct Style {
  char separator = *rc::gen::element(',', ';', '\t', '|');
  std::string line_end = *rc::gen::element<std::string>("\n", "\r\n", "\r");
  bool decimal_comma = *rc::gen::arbitrary<bool>();
  bool quote_all = *rc::gen::arbitrary<bool>();

  [[nodiscard]] std::string cell(std::string text) const {
    if (decimal_comma) std::ranges::replace(text, '.', ',');
    if (!quote_all && text.find_first_of({separator, '"', '\n'}) == std::string::npos) return text;
    std::string quoted = "\"";
    for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
    return quoted + '"';
  }
};

TEST(Property, CsvReadsBackInEveryDialect) {
  test::check_property(
      [](bool title, bool mark) {
        Grid grid{{"amount", "count", "note"}};
        for (std::size_t rows = size_between(3, 12); rows > 0; --rows) {
          const double amount = *rc::gen::inRange(-99999, 99999) / 4.0;
          grid.push_back(
              {fmt::format("{}", amount), std::to_string(*rc::gen::arbitrary<int>()), some_text()});
        }
        const Style style;
        std::string file = mark ? "\xEF\xBB\xBF" : "";
        if (title) file += "Stock list" + style.line_end + style.line_end;
        for (std::vector<std::string> row : grid) {
          for (std::string& text : row) text = style.cell(text);
          file +=
              fmt::format("{}{}", fmt::join(row, std::string(1, style.separator)), style.line_end);
        }
        RC_LOG(file);
        RC_ASSERT(test::grid_of(test::parse(file)) == grid);
      },
      1000);
}

TEST(Property, ShortNumbersAreRoundedAsStrtodRoundsThem) {
  test::check_property(
      [](bool negative) {
        const auto digits = [](std::size_t count) {
          return *rc::gen::container<std::string>(count,
                                                  rc::gen::elementOf(std::string("0123456789")));
        };
        const std::string text =
            (negative ? "-" : "") + digits(size_between(1, 6)) + "." + digits(size_between(0, 7));
        std::size_t places = 0;
        RC_ASSERT(io::parse_short_number(text, '.', places) == std::strtod(text.c_str(), nullptr));
        RC_ASSERT(std::isnan(io::parse_short_number(text, ',', places)));
        RC_ASSERT(std::isnan(io::parse_short_number(text + "e1", '.', places)));
      },
      5000);
}

// A space before a quote, near the start of the text, sends every line through libcsv.
TEST(Property, LinesSplitInPlaceAsLibcsvSplitsThem) {
  test::check_property(
      [] {
        const auto piece = rc::gen::element<std::string>("a", "12", ",", ",", "\"", "\",\"", "\n");
        const std::string text = fmt::format(
            "{}\n",
            fmt::join(*rc::gen::resize(14, rc::gen::container<std::vector<std::string>>(piece)),
                      ""));
        const auto cells = [&](const std::string& first_line) {
          const std::string whole = first_line + text;
          Grid grid;
          grid.push_back({test::refusal([&] {
            io::RecordReader reader(whole, ',', 1, "file");
            for (io::Record record; reader.next(record);) {
              grid.push_back({std::to_string(record.line())});
              for (std::size_t j = 0; j < record.size(); ++j) grid.back().emplace_back(record[j]);
            }
          })});
          return grid;
        };
        RC_ASSERT(cells("\n") == cells(", \"\n"));
      },
      5000);
}

TEST(Property, SafetensorsReadBackAndAreRefusedWhenCut) {
  test::check_property([](const std::vector<std::uint32_t>& bits) {
    io::TensorFile file{.metadata = some_text()};
    std::vector<float> values(bits.size());
    std::ranges::transform(bits, values.begin(),
                           [](auto word) { return std::bit_cast<float>(word); });
    file.tensors[some_text()] = {{bits.size(), 1}, values};
    file.tensors["wide"] = {{bits.size()}, std::vector<double>(bits.begin(), bits.end())};
    const std::string bytes = io::format_safetensors(file);
    const io::TensorFile read = io::parse_safetensors(bytes, "file");
    RC_ASSERT(read.metadata == file.metadata);
    RC_ASSERT(io::format_safetensors(read) == bytes);
    RC_ASSERT_THROWS_AS(static_cast<void>(io::parse_safetensors(
                            bytes.substr(0, size_between(0, bytes.size() - 1)), "file")),
                        InputError);
  });
}

TEST(Property, ANetworkPredictsTheSameAfterSavingAndLoading) {
  test::check_property(
      [](bool classes) {
        const std::vector<std::string> words{some_text(), some_text() + "2"};
        const Style style{',', "\n", false};
        std::string file = fmt::format("a,b,{}\n", style.cell(some_text()));
        for (std::size_t i = 0; i < 8; ++i) {
          file += fmt::format("{},{},{}\n", *rc::gen::arbitrary<int>() / 3.0,
                              style.cell(words[i / 2 % 2]),
                              classes ? style.cell(words[i % 2]) : std::to_string(i) + ".5");
        }
        const test::Folder folder;
        const auto path = folder.write("table.csv", file);
        const Network trained =
            train(read_dataset(path),
                  {.hidden = {{size_between(1, 20)}}, .epochs = 2, .threads = 1})
                .network;
        trained.save(folder / "model");
        const Network loaded = Network::load(folder / "model");
        RC_ASSERT(test::bytes_of(loaded) == folder.read("model"));
        RC_ASSERT(predict(loaded, read_dataset(path, loaded), 1).values ==
                  predict(trained, read_dataset(path, trained), 1).values);
      },
      40);
}

}  // namespace
}  // namespace rankstream::table
