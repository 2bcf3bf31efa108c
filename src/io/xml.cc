#include "io/xml.h"

#include <expat.h>

#include <exception>
#include <memory>
#include <new>

#include "core/text.h"

namespace rankstream::io {
namespace {

std::string_view local_name(std::string_view name) { return name.substr(name.rfind(':') + 1); }

class XmlParser : Immovable {
 public:
  XmlParser(const Zip& zip, const std::string& member, const XmlListener& listener)
      : zip_(zip), member_(member), listener_(listener) {
    if (!parser_) throw std::bad_alloc();
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(parser_.get(), guarded<&XmlParser::open>, guarded<&XmlParser::close>);
    XML_SetCharacterDataHandler(parser_.get(), guarded<&XmlParser::add_text>);
    XML_SetStartDoctypeDeclHandler(parser_.get(), guarded<&XmlParser::refuse_doctype>);
  }

  // An empty piece ends the document.
  void feed(std::string_view piece) {
    // Expat scans an unfinished tag again with each piece.
    since_event_ += piece.size();
    if (since_event_ > longest) fail("a tag is too long");
    const XML_Status status = XML_Parse(parser_.get(), piece.data(), static_cast<int>(piece.size()),
                                        piece.empty() ? 1 : 0);
    if (failure_) std::rethrow_exception(failure_);
    if (status != XML_STATUS_OK) fail(XML_ErrorString(XML_GetErrorCode(parser_.get())));
  }

 private:
  static constexpr std::size_t longest = 4 * mebibyte;
  static constexpr std::size_t deepest = 64;

  // Nothing may throw through Expat.
  template <auto Method, class... Arguments>
  static void guarded(void* context, Arguments... arguments) {
    auto& self = *static_cast<XmlParser*>(context);
    self.since_event_ = 0;
    try {
      if (!self.failure_) (self.*Method)(arguments...);
    } catch (...) {
      self.failure_ = std::current_exception();
      XML_StopParser(self.parser_.get(), XML_FALSE);
    }
  }

  void open(const char* name, const char** attributes) {
    if (++depth_ > deepest) fail("its elements nest too deeply");
    text_.clear();
    if (listener_.open) listener_.open({local_name(name), attributes});
  }

  void close(const char* name) {
    --depth_;
    if (listener_.close) listener_.close(local_name(name), text_);
    text_.clear();
  }

  void add_text(const char* text, int length) {
    if (text_.size() > longest) fail("a text is too long");
    text_.append(text, static_cast<std::size_t>(length));
  }

  void refuse_doctype(const char* /*name*/, const char* /*system*/, const char* /*id*/,
                      int /*subset*/) {
    fail("it declares a document type");
  }

  [[noreturn]] void fail(std::string_view cause) const {
    refuse("{}: its part {} is corrupt ({}). Save the file again.", zip_.source(),
           in_quotes(member_), cause);
  }

  const Zip& zip_;
  const std::string& member_;
  const XmlListener& listener_;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser_{XML_ParserCreate(nullptr),
                                                                  XML_ParserFree};
  std::string text_;
  std::size_t depth_ = 0;
  std::size_t since_event_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

std::string_view XmlTag::operator[](std::string_view attribute) const {
  for (const char** pair = attributes; *pair != nullptr; pair += 2) {
    if (local_name(pair[0]) == attribute) return pair[1];
  }
  return {};
}

void parse_xml(const Zip& zip, const std::string& member, const XmlListener& listener) {
  XmlParser parser(zip, member, listener);
  zip.read(member, [&](std::string_view piece) { parser.feed(piece); });
  parser.feed({});
}

}  // namespace rankstream::io
