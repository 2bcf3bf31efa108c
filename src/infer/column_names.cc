#include "infer/column_names.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "io/unicode.h"

namespace rankstream::infer {
namespace {

using Words = std::initializer_list<std::string_view>;

bool is_numbering(std::string_view word) {
  return std::ranges::count(Words{"id", "no", "nr", "num", "number", "code", "key", "idx", "index"},
                            word) > 0;
}

// Without a last word such as "id" or "no", which may also be joined to the one before, or a unit.
std::string last_word(const std::string& name) {
  std::vector<std::string> words = io::split_words(name);
  const Words others{"name", "s", "ms", "sec", "min", "h", "utc"};
  if (words.size() > 1 &&
      (is_numbering(words.back()) || std::ranges::count(others, words.back()) > 0))
    words.pop_back();
  return words.empty() ? "" : words.back();
}

bool ends_in(const std::string& name, Words words) {
  const std::string last = last_word(name);
  return std::ranges::any_of(words, [&](std::string_view word) {
    return last.starts_with(word) && std::ranges::count(Words{"", "id", "no", "code", "number"},
                                                        last.substr(word.size())) > 0;
  });
}

}  // namespace

bool names_identifier(const std::string& name) {
  const std::string key = io::fold(name);
  constexpr std::array whole{"",    "id", "index",      "idx",       "row",     "no",
                             "no.", "#",  "unnamed: 0", "row.names", "rownames"};
  constexpr std::array endings{"_id", " id", "-id", ".id"};
  return std::ranges::count(whole, key) > 0 || name.ends_with("Id") || key.starts_with("id_") ||
         (name.ends_with("ID") && name.size() > 2 && name[name.size() - 3] > 'Z') ||
         std::ranges::any_of(endings, [&](const char* ending) { return key.ends_with(ending); });
}

bool names_numbering(const std::string& name) {
  const std::vector<std::string> words = io::split_words(name);
  return (!words.empty() && is_numbering(words.back())) ||
         ends_in(name, {"order", "ticket", "invoice", "serial", "record", "case", "ref", "seq",
                        "obs", "transaction"});
}

bool names_cycle(const std::string& name) {
  return ends_in(name, {"quarter", "month", "week", "day", "hour", "minute"});
}

bool names_time(const std::string& name) {
  return names_cycle(name) ||
         ends_in(name, {"t", "ts", "time", "timestamp", "date", "datetime", "year", "period",
                        "step", "timestep", "epoch", "elapsed", "yr"});
}

bool names_individual(const std::string& name) {
  return ends_in(
      name, {"patient",  "subject", "subj",    "participant", "person",   "individual", "user",
             "customer", "client",  "member",  "student",     "employee", "respondent", "household",
             "family",   "account", "session", "speaker",     "animal",   "donor"});
}

bool names_fixture(const std::string& name) {
  return ends_in(name, {"store",   "shop", "branch", "site",   "station",  "zip",      "post",
                        "postal",  "city", "town",   "county", "district", "region",   "country",
                        "product", "item", "sku",    "model",  "brand",    "category", "manager"});
}

bool names_count(const std::string& name) {
  const std::vector<std::string> words = io::split_words(name);
  const std::string whole = io::fold(name);
  const Words endings{"count",     "counts", "cnt",    "claims",  "claimnb", "visits",  "accidents",
                      "incidents", "deaths", "events", "defects", "goals",   "children"};
  return (words.size() > 1 &&
          std::ranges::count(Words{"n", "nb", "num", "number"}, words[0]) > 0) ||
         std::ranges::any_of(endings, [&](std::string_view ending) {
           return whole.ends_with(ending) && !whole.ends_with("account") &&
                  !whole.ends_with("discount");
         });
}

bool names_class(const std::string& name) {
  return ends_in(name, {"class", "label", "type", "category", "kind", "group", "cluster", "status",
                        "state", "species"});
}

}  // namespace rankstream::infer
