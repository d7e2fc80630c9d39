#include "quadriga/text/vocabulary_files.h"

#include "quadriga/base/error.h"
#include "quadriga/base/files.h"
#include "quadriga/base/strings.h"
#include "quadriga/text/characters.h"
#include "quadriga/text/utf8.h"

namespace quadriga::tokenization {
namespace {

// Calls visit(line, index).
template <class Visit>
void for_each_line(const fs::path& path, const Visit& visit) {
  const std::string content = read_file(path);
  int32_t index = 0;
  for (std::string_view rest = content; !rest.empty(); ++index) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (well_formed_length(line) != line.size()) {
      throw UserError(cat(path.string(), ":", index + 1, ": not valid UTF-8"),
                      "Correct the file, or restore it from where it came.");
    }
    visit(line.substr(0, skip_backward(line, line.size(), is_space)), index);
  }
}

}  // namespace

Json read_vocab_txt(const fs::path& path) {
  Json vocab = Json::object();
  for_each_line(path, [&](std::string_view line, int32_t id) { vocab[std::string(line)] = id; });
  return vocab;
}

Json read_merges_txt(const fs::path& path) {
  Json merges = Json::array();
  for_each_line(path, [&](std::string_view line, int32_t /*index*/) {
    if (!line.starts_with("#version")) merges.push_back(line);
  });
  return merges;
}

}  // namespace quadriga::tokenization
