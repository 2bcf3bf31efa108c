#include "pages/markup.h"

#include "text_report.h"

namespace rankstream::cli {

std::string escaped(std::string_view text) {
  std::string safe;
  const auto valid = io::Json::parse(json_text(text)).get<std::string>();
  for (const char c : valid) {
    switch (c) {
      case '&': safe += "&amp;"; break;
      case '<': safe += "&lt;"; break;
      case '>': safe += "&gt;"; break;
      case '"': safe += "&quot;"; break;
      default: safe += static_cast<unsigned char>(c) < ' ' && c != '\n' ? ' ' : c;
    }
  }
  return safe;
}

}  // namespace rankstream::cli
