#include <algorithm>
#include <cctype>
#include <numeric>

#include "core/text.h"
#include "io/number.h"
#include "numerics/approximate/formula_builder.h"

namespace rankstream::approximation {
namespace {

// Bytes past ASCII count, so that names may be in any script.
bool is_name_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
         static_cast<unsigned char>(c) > 127;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t swapped = diagonal + (same_word({&letter, 1}, b.substr(j, 1)) ? 0 : 1);
      diagonal = std::exchange(row[j + 1], std::min({swapped, row[j] + 1, row[j + 1] + 1}));
    }
  }
  return row.back();
}

// Recursive descent. A power binds more tightly than a sign on its left, and from right to left.
class Parser {
 public:
  Parser(std::string_view text, const std::vector<Variable>& variables)
      : text_(text), rest_(text), variables_(variables) {}

  Formula parse() && {
    const std::size_t root = sum();
    if (!peek().empty())
      fail(peek()[0] == ')' ? "this bracket closes nothing"
                            : "an operator is missing here. Write a product with *");
    return std::move(builder_).finish(root);
  }

 private:
  std::string_view peek() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_;
  }

  bool take(std::string_view sign) {
    peek();
    return take_prefix(rest_, sign);
  }

  [[noreturn]] void fail(std::string_view cause) const {
    constexpr std::size_t context = 36;
    const auto place = static_cast<std::size_t>(rest_.data() - text_.data());
    const std::size_t first = place - std::min(place, context);
    const std::string before = printable(text_.substr(first, place - first), 4 * context);
    const auto columns = std::ranges::count_if(
        before, [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80U; });
    refuse("The formula, at character {}: {}.\n  {}{}\n  {:>{}}", place + 1, cause, before,
           printable(text_.substr(place), context), "^", columns + 1);
  }

  std::size_t sum() {
    std::size_t left = product();
    for (bool plus = false; (plus = take("+")) || take("-");)
      left = builder_.binary(plus ? Op::add : Op::subtract, left, product());
    return left;
  }

  std::size_t product() {
    std::size_t left = signed_power();
    for (bool times = false; (times = take("*")) || take("/");)
      left = builder_.binary(times ? Op::multiply : Op::divide, left, signed_power());
    return left;
  }

  std::size_t signed_power() {
    if (++depth_ > max_formula_depth)
      fail(fmt::format("it nests deeper than the limit of {}", max_formula_depth));
    std::size_t value = 0;
    if (take("-")) {
      value = builder_.scaled(-1, signed_power());
    } else if (take("+")) {
      value = signed_power();
    } else {
      value = atom();
      if (take("^") || take("**")) value = builder_.raised(value, signed_power());
    }
    --depth_;
    return value;
  }

  std::size_t atom() {
    if (take("(")) {
      const std::size_t inner = sum();
      if (!take(")")) fail("a closing bracket or an operator is missing here");
      return inner;
    }
    if (!rest_.empty() && (is_digit(rest_[0]) || rest_[0] == '.')) return number();
    if (rest_.empty() || !is_name_letter(rest_[0]))
      fail("a number, a name or an opening bracket is missing here");
    const std::string_view name(rest_.begin(), std::ranges::find_if(rest_, [](char c) {
                                  return !is_name_letter(c) && !is_digit(c);
                                }));
    const auto variable = std::ranges::find(variables_, name, &Variable::name);
    const bool function = std::ranges::count(function_names, name) > 0;
    if (variable == variables_.end() && !function && name != "pi" && name != "π" && name != "e")
      fail_on_name(name);
    rest_.remove_prefix(name.size());
    if (variable != variables_.end())
      return builder_.variable(static_cast<std::size_t>(variable - variables_.begin()));
    if (function) return call(name);
    return builder_.constant(name == "e" ? enclose(Elementary::exp, 1) : pi());
  }

  std::size_t number() {
    const auto digits_from = [&](std::size_t place, const char* allowed) {
      return std::min(rest_.find_first_not_of(allowed, place), rest_.size());
    };
    std::size_t end = digits_from(0, "0123456789.");
    if (end < rest_.size() && (rest_[end] == 'e' || rest_[end] == 'E')) {
      const std::size_t start = std::min(digits_from(end + 1, "+-"), end + 2);
      if (digits_from(start, "0123456789") > start) end = digits_from(start, "0123456789");
    }
    const auto value = io::parse_plain_number(rest_.substr(0, end));
    if (!value || !std::isfinite(*value)) fail("this is not a number that a double can hold");
    rest_.remove_prefix(end);
    return builder_.constant(*value);
  }

  std::size_t call(std::string_view name) {
    if (!take("(")) fail(fmt::format("{0} needs brackets, as in {0}(x)", name));
    const bool many = name == "min" || name == "max";
    std::size_t value = sum();
    if (!many && name != "pow") {
      value = builder_.named(name, value, value);
    } else {
      if (!peek().starts_with(','))
        fail(fmt::format("{} needs a second argument, after a comma", name));
      for (bool more = true; more && take(","); more = many)
        value = builder_.named(name, value, sum());
    }
    if (!take(")"))
      fail(peek().starts_with(',') ? fmt::format("{} takes no more arguments", name)
                                   : "a closing bracket or an operator is missing here");
    return value;
  }

  [[noreturn]] void fail_on_name(std::string_view name) const {
    const bool called = trim(rest_.substr(name.size())).starts_with('(');
    const std::string_view nearest = std::ranges::min(
        function_names, {},
        [&](std::string_view known) { return edit_distance(name.substr(0, 40), known); });
    if (!called)
      fail(fmt::format("{} is not a variable of the domain. Add it there, as in {}=0:1",
                       in_quotes(name), printable(name)));
    if (edit_distance(name.substr(0, 40), nearest) <= 2)
      fail(fmt::format("{} is not a function. The nearest is {}", in_quotes(name), nearest));
    fail(fmt::format("{} is not a function. They are {}", in_quotes(name),
                     fmt::join(function_names, ", ")));
  }

  std::string_view text_;
  std::string_view rest_;
  const std::vector<Variable>& variables_;
  Builder builder_;
  std::size_t depth_ = 0;
};

}  // namespace

Formula parse_formula(std::string_view text, const std::vector<Variable>& variables) {
  if (text.size() > max_formula_bytes)
    refuse("The formula has {} bytes, past the limit of {}. Shorten it.", text.size(),
           max_formula_bytes);
  return Parser(text.empty() ? "" : trim(text), variables).parse();
}

std::vector<Variable> parse_domain(std::string_view text) {
  std::vector<Variable> domain;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view item = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(item.size() + 1, rest.size()));
    const std::size_t equals = item.find('=');
    const std::size_t colon = item.find(':', equals);
    const std::string_view name = trim(item.substr(0, equals));
    if (colon == std::string_view::npos || name.empty() || !is_name_letter(name[0])) {
      refuse("`domain` has {}, but each part must be NAME=LOW:HIGH, as in x=0:2*pi,y=-1:1.",
             in_quotes(item));
    }
    // An end such as pi rounds inward, where the function is surely defined.
    const auto end = [](std::string_view formula) {
      return parse_formula(formula, {}).back().value;
    };
    domain.push_back({std::string(name), end(item.substr(equals + 1, colon - equals - 1)).hi,
                      end(item.substr(colon + 1)).lo});
  }
  return domain;
}

}  // namespace rankstream::approximation
