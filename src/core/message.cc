#include "core/message.h"

namespace rankstream {
namespace {

OptionSpeller current_speller = [](std::string_view name, std::string_view value) {
  return fmt::format("`{}{}{}`", name, value.empty() ? "" : " = ", value);
};

}  // namespace

void spell_options_with(OptionSpeller speller) { current_speller = speller; }

Message::Message(const char* literal) {
  std::string_view rest = literal;
  for (std::size_t open = rest.find('`'); open < rest.size(); open = rest.find('`')) {
    const std::string_view quoted = rest.substr(open + 1, rest.find('`', open + 1) - open - 1);
    const std::string_view name = quoted.substr(0, quoted.find('='));
    const bool is_command = name.find(' ') != std::string_view::npos;
    text += rest.substr(0, is_command ? open + quoted.size() + 2 : open);
    rest.remove_prefix(std::min(open + quoted.size() + 2, rest.size()));
    if (is_command) continue;
    text += current_speller(name, quoted.substr(std::min(name.size() + 1, quoted.size())));
    if (option.empty()) option = name;
  }
  text += rest;
}

}  // namespace rankstream
