#include "quadriga/formats/form_reader.h"

#include "quadriga/base/error.h"
#include "quadriga/base/files.h"
#include "quadriga/base/hash.h"
#include "quadriga/base/strings.h"
#include "quadriga/formats/form_json.h"
#include "quadriga/formats/image.h"
#include "quadriga/formats/json_reader.h"

namespace quadriga {
namespace {

bool has_key(std::string_view json, const std::string& key) {
  const std::string quoted = '"' + key + '"';
  for (size_t at = json.find(quoted); at != std::string_view::npos;
       at = json.find(quoted, at + 1)) {
    const size_t next = json.find_first_not_of(" \t\r\n", at + quoted.size());
    if (next != std::string_view::npos && json[next] == ':') return true;
  }
  return false;
}

std::vector<fs::path> page_files_in(const fs::path& given) {
  const fs::path folder = fs::is_directory(given / "annotations") ? given / "annotations" : given;
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = lower_case(entry.path().filename().string());
    if (name.ends_with(".json") && !name.starts_with('.')) files.push_back(entry.path());
  }
  if (files.empty()) {
    throw UserError(cat(folder.string(),
                        ": expected a file, or a folder with a .json file for each "
                        "page of a form, and found no such file in it"),
                    "Name a file, or a folder such as FUNSD's training_data.");
  }
  std::ranges::sort(files);
  return files;
}

// `name` is the one that the page gives, if any.
fs::path find_image(const fs::path& file, const std::string& name) {
  const fs::path folder = fs::absolute(file).lexically_normal().parent_path();
  std::vector<std::string> names{name};
  if (name.empty()) {
    names = {".png", ".jpg", ".jpeg", ".PNG", ".JPG", ".JPEG"};
    for (std::string& ending : names) ending.insert(0, file.stem().string());
  }
  for (const fs::path& place :
       {folder / file.stem(), folder, folder / "images", folder.parent_path() / "images"}) {
    for (const std::string& one : names) {
      std::error_code ignored;
      if (fs::is_regular_file(place / one, ignored)) return place / one;
    }
  }
  return {};
}

template <class Visit>
void for_each_box(FormPage& page, const Visit& visit) {
  for (FormWord& word : page.words) visit(word.box);
  for (FormEntity& entity : page.entities) visit(entity.box);
}

Box extent_of(FormPage& page) {
  Box extent = page.entities.empty() ? Box() : page.entities.front().box;
  for_each_box(page, [&](const Box& box) { extent = extent.joined(box); });
  return extent;
}

class PageReader {
 public:
  PageReader(const Input& input, const PageNeeds& needs) : input_(input), needs_(needs) {}

  FormPages read() && {
    const fs::path& path = input_.path();
    if (input_.is_folder()) {
      for (const fs::path& file : page_files_in(path)) add_all(read_json_object(file), file);
    } else {
      JsonReader records(input_);
      while (const std::optional<Json> record = records.next())
        add_all(*record, path, records.line());
    }
    if (pages_.empty()) throw UserError(cat(path.string(), " has no page"), "Name other data.");
    check_links();
    estimate_sizes();
    FormPages result;
    for (FormPage& page : pages_) fit_boxes(page);
    result.account = account();
    for (FormPage& page : pages_) {
      page.fingerprint = fingerprint(page);
      result.pages.push_back(std::make_shared<const FormPage>(std::move(page)));
    }
    return result;
  }

 private:
  // A `line` tells apart the records of one file.
  void add_all(const Json& record, const fs::path& file, int64_t line = 1) {
    const std::string origin = line > 1 ? locate(file, line) : file.string();
    if (!record.contains("documents")) return add(parse_page(record, origin), file, line == 1);
    int64_t number = 0;
    for (const Json& page : record["documents"]) {
      add(parse_page(page, cat(origin, ", page ", ++number)), file, false);
    }
  }

  void add(StatedPage stated, const fs::path& file, bool is_named_by_file) {
    FormPage& page = pages_.emplace_back(std::move(stated.page));
    blank_words_ += stated.blank_words;
    if (page.name.empty()) page.name = is_named_by_file ? file.stem().string() : cat(pages_.size());
    if (needs_.labels && !page.has_labels && !page.entities.empty()) {
      throw UserError(cat(page.origin, ": the entities have no \"label\""),
                      "Label them. A token-classification model's predictions.jsonl has labels.");
    }
    if (is_named_by_file || !stated.image_name.empty())
      page.image = find_image(file, stated.image_name);
    if (page.image.empty() && needs_.image) {
      throw UserError(
          cat(page.origin, ": this model reads the page's image, and ",
              stated.image_name.empty() ? "there is none"
                                        : quote(stated.image_name) + " is missing"),
          "Put it beside the file or in a folder called images. LayoutLM needs no images.");
    }
    if (page.image.empty()) return;
    const ImageFile image(page.image);
    if (page.width > 0) return;
    page.width = static_cast<double>(image.width());
    page.height = static_cast<double>(image.height());
  }

  // Where some pages list links, one that lists none has none.
  void check_links() {
    const bool has_links = std::ranges::any_of(pages_, &FormPage::has_links);
    for (FormPage& page : pages_) page.has_links = has_links;
    const auto is_blank = [](const FormPage& page) { return page.entities.empty(); };
    if (!needs_.links || has_links || std::ranges::all_of(pages_, is_blank)) return;
    throw UserError(cat(input_.path().string(), ": no entity has \"linking\""),
                    "List each entity's links, such as \"linking\": [[0, 1]].");
  }

  // A page of unknown size is as large as most of the others. If there are none, its boxes have
  // equal margins on either side.
  void estimate_sizes() {
    std::vector<std::pair<double, double>> known;
    for (const FormPage& page : pages_) {
      if (page.width > 0) known.emplace_back(page.width, page.height);
    }
    std::ranges::sort(known);
    for (FormPage& page : pages_) {
      if (page.width > 0) continue;
      ++estimated_;
      const Box all = extent_of(page);
      const auto [width, height] = known.empty()
                                       ? std::pair(all.left + all.right, all.top + all.bottom)
                                       : known[known.size() / 2];
      page.width = std::max({width, all.right, 1.0});
      page.height = std::max({height, all.bottom, 1.0});
    }
  }

  void fit_boxes(FormPage& page) {
    const Box all = extent_of(page);
    const double furthest = std::max(all.right, all.bottom);
    if (furthest > 0 && furthest <= 1 && page.width > 2) {
      throw UserError(cat(page.origin, ": every box lies within the page's first pixel"),
                      "Give boxes in pixels, and not as shares of the page.");
    }
    for_each_box(page, [&](Box& box) {
      const auto across = [&](double x) { return std::clamp(x, 0.0, page.width); };
      const auto down = [&](double y) { return std::clamp(y, 0.0, page.height); };
      const Box fitted{across(std::min(box.left, box.right)), down(std::min(box.top, box.bottom)),
                       across(std::max(box.left, box.right)), down(std::max(box.top, box.bottom))};
      if (std::exchange(box, fitted) != fitted && repaired_++ == 0) first_repaired_ = page.origin;
    });
  }

  std::string fingerprint(const FormPage& page) const {
    const auto text = [](const Box& box) {
      return cat(box.left, " ", box.top, " ", box.right, " ", box.bottom);
    };
    Hasher hasher;
    hasher.add(cat(page.width, " ", page.height)).add(needs_.image ? hash_file(page.image) : "");
    for (const FormWord& word : page.words) hasher.add(word.text).add(text(word.box));
    for (const FormEntity& one : page.entities)
      hasher.add(one.label).add(text(one.box)).add(cat(one.end));
    for (const auto& [head, tail] : page.links) hasher.add(cat(head, " ", tail));
    return hasher.hex();
  }

  std::string account() const {
    int64_t words = 0, entities = 0, links = 0, without_words = 0;
    std::map<std::string, int64_t> labels;
    for (const FormPage& page : pages_) {
      words += std::ssize(page.words);
      entities += std::ssize(page.entities);
      links += std::ssize(page.links);
      for (const FormEntity& entity : page.entities) {
        if (entity.begin == entity.end) ++without_words;
        if (page.has_labels) ++labels[entity.label];
      }
    }
    std::string line = cat(input_.path().string(), ": ", counted(std::ssize(pages_), "page"), ", ",
                           counted(words, "word"), " in ", counted(entities, "group"), ", ",
                           counted(links, "link"));
    std::vector<std::string> by_label;  // in which a misspelt one shows
    by_label.reserve(labels.size());
    for (const auto& [label, count] : labels) by_label.push_back(cat(count, " ", quote(label)));
    if (!labels.empty()) line += "; " + join_some(by_label);
    const auto note = [&](int64_t count, const char* noun, const std::string& what) {
      if (count > 0) line += cat("; ", counted(count, noun), " ", what);
    };
    note(blank_words_, "blank word", "skipped");
    note(without_words, "group", "without text");
    note(estimated_, "page", "without an image, whose size is estimated");
    note(repaired_, "bad rectangle",
         cat("(inside out, or off the page) repaired, first in ", first_repaired_));
    return line;
  }

  const Input& input_;
  PageNeeds needs_;
  std::vector<FormPage> pages_;
  int64_t blank_words_ = 0, estimated_ = 0, repaired_ = 0;
  std::string first_repaired_;
};

}  // namespace

bool holds_pages(const Input& input) {
  if (input.is_folder()) return true;
  const std::string start = input.preview().open()();
  const size_t first = start.find_first_not_of("\xEF\xBB\xBF \t\r\n[");
  if (first == std::string::npos || start[first] != '{') return false;
  const auto has = [&](const char* key) { return has_key(start, key); };
  return ((has("form") || has("document") || has("entities")) && has("box")) ||
         (has("document") && has("img"));
}

FormPages read_pages(const Input& input, const PageNeeds& needs) {
  return PageReader(input, needs).read();
}

}  // namespace quadriga
