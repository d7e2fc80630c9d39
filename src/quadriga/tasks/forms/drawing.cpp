#include "quadriga/tasks/forms/drawing.h"

#include <format>
#include <set>

#include "quadriga/base/random.h"
#include "quadriga/formats/image.h"
#include "quadriga/text/base64.h"
#include "quadriga/text/utf8.h"

namespace quadriga::forms {
namespace {

// As character data. What XML cannot hold becomes U+FFFD.
std::string as_xml(std::string_view bytes) {
  const std::string text = tokenization::repaired(bytes);
  std::string escaped;
  for (uint32_t at = 0; at < text.size(); at = tokenization::after(text, at)) {
    const char32_t c = tokenization::character_at(text, at);
    if (c == '&' || c == '<' || c == '>') {
      escaped += c == '&' ? "&amp;" : c == '<' ? "&lt;" : "&gt;";
    } else if ((c < ' ' && c != '\t' && c != '\n') || c == 0xFFFE || c == 0xFFFF) {
      escaped += "\uFFFD";
    } else {
      escaped += text.substr(at, tokenization::after(text, at) - at);
    }
  }
  return escaped;
}

// A label has the same colour on every page.
std::string colour_of(const std::string& label) {
  static const std::map<std::string, std::string> kUsual{
      {"question", "#0072b2"}, {"answer", "#009e73"}, {"header", "#e69f00"}, {"other", "#999999"}};
  if (kUsual.contains(label)) return kUsual.at(label);
  return std::format("hsl({},70%,40%)", random::key(label) % 360);
}

class Drawing {
 public:
  explicit Drawing(const PagePrediction& prediction)
      : prediction_(prediction),
        page_(prediction.page),
        unit_(std::max(page_.width, page_.height) / 1000) {}

  std::string text() && {
    const double height = page_.height + kLegend * unit_;
    write(R"(<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" )"
          R"(viewBox="0 0 {0:g} {1:g}" font-family="sans-serif" stroke-width="{2:g}">)",
          page_.width, height, 1.2 * unit_);
    write("<title>{}</title>", as_xml(page_.name));
    write(
        R"(<marker id="tip" viewBox="0 0 6 6" refX="5" refY="3" markerWidth="6" markerHeight="6" )"
        R"(orient="auto"><path d="M0 0L6 3L0 6z" fill="{}"/></marker>)",
        kLinkColour);
    write(R"(<rect width="{:g}" height="{:g}" fill="white"/>)", page_.width, height);
    page_.image.empty() ? write_words() : write_image();
    for (const FormEntity& entity : prediction_.entities) write_entity(entity);
    for (const ScoredLink& link : prediction_.links) write_link(link);
    write_legend();
    return std::move(svg_) + "</svg>\n";
  }

 private:
  static constexpr double kLegend = 30;  // its height
  static constexpr const char* kLinkColour = "#d52b00";

  template <class... Parts>
  void write(std::format_string<const Parts&...> form, const Parts&... parts) {
    svg_ += std::format(form, parts...) + "\n";
  }

  void write_image() {
    const ImageFile image(page_.image);
    write(R"(<image width="{:g}" height="{:g}" preserveAspectRatio="none" )"
          R"(xlink:href="data:{};base64,{}"/>)",
          page_.width, page_.height, image.media_type(),
          tokenization::encode_base64(image.bytes()));
  }

  // Neighbours that share a box are one line.
  void write_words() {
    std::string line;
    for (size_t i = 0; i < page_.words.size(); ++i) {
      const auto& [text, box] = page_.words[i];
      line += (line.empty() ? "" : " ") + text;
      if (i + 1 < page_.words.size() && page_.words[i + 1].box == box) continue;
      const auto letters =
          static_cast<double>(std::ranges::count_if(line, tokenization::starts_character));
      const double size =
          std::min(0.8 * (box.bottom - box.top), 1.7 * (box.right - box.left) / letters);
      write(R"(<text x="{:g}" y="{:g}" font-size="{:g}">{}</text>)", box.left,
            (box.top + box.bottom) / 2 + size / 3, size, as_xml(std::exchange(line, {})));
    }
  }

  void write_entity(const FormEntity& entity) {
    const Box& box = entity.box;
    write(R"(<rect x="{0:g}" y="{1:g}" width="{2:g}" height="{3:g}" stroke="{4}" fill="{4}" )"
          R"(fill-opacity="0.15"><title>{5}: {6}</title></rect>)",
          box.left, box.top, box.right - box.left, box.bottom - box.top, colour_of(entity.label),
          as_xml(entity.label), as_xml(entity.text));
  }

  // Between the boxes' nearest points, which lie a little inside so that neighbours get a line.
  void write_link(const ScoredLink& scored) {
    const FormEntity& head = prediction_.entities[scored.link.head];
    const FormEntity& tail = prediction_.entities[scored.link.tail];
    const auto within = [&](double wanted, double low, double high) {
      const double margin = std::min(5 * unit_, (high - low) / 2);
      return std::max(low + margin, std::min(wanted, high - margin));
    };
    const Box& from = head.box;
    const Box& to = tail.box;
    const double x1 = within((to.left + to.right) / 2, from.left, from.right);
    const double y1 = within((to.top + to.bottom) / 2, from.top, from.bottom);
    write(
        R"svg(<line x1="{:g}" y1="{:g}" x2="{:g}" y2="{:g}" stroke="{}" marker-end="url(#tip)">)svg"
        "<title>{} → {} ({:.2f})</title></line>",
        x1, y1, within(x1, to.left, to.right), within(y1, to.top, to.bottom), kLinkColour,
        as_xml(head.text), as_xml(tail.text), scored.probability);
  }

  void write_legend() {
    std::set<std::string> labels;
    for (const FormEntity& entity : prediction_.entities) labels.insert(entity.label);
    write(R"(<text y="{:g}" font-size="{:g}" font-weight="bold">)", page_.height + 20 * unit_,
          14 * unit_);
    for (const std::string& label : labels) {
      write(R"(<tspan dx="{:g}" fill="{}">{}</tspan>)", 12 * unit_, colour_of(label),
            as_xml(label));
    }
    write("</text>");
  }

  const PagePrediction& prediction_;
  const FormPage& page_;
  double unit_;  // of lines and letters, in pixels
  std::string svg_;
};

}  // namespace

std::string draw(const PagePrediction& prediction) { return Drawing(prediction).text(); }

}  // namespace quadriga::forms
