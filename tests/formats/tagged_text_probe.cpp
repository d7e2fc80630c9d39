// tagged_text_probe FILE [--predict] [--quiet] [--file_format F] [--text_column_name C]
//                   [--label_column_name C]
// Prints each sentence as a JSON line, and the account on standard error.

#include <iostream>
#include <string>
#include <vector>

#include "quadriga/base/error.h"
#include "quadriga/base/json.h"
#include "quadriga/formats/tagged_text.h"

int main(int argc, char** argv) {
  using namespace quadriga;
  try {
    const std::vector<std::string> args(argv + 1, argv + argc);
    TaggedFormat format;
    bool quiet = false;
    for (size_t i = 1; i < args.size(); ++i) {
      if (args[i] == "--predict") {
        format.tags_required = false;
      } else if (args[i] == "--quiet") {
        quiet = true;
      } else if (args[i] == "--file_format") {
        format.file_format = args.at(++i);
      } else if (args[i] == "--text_column_name") {
        format.text_column = args.at(++i);
      } else if (args[i] == "--label_column_name") {
        format.label_column = args.at(++i);
      } else {
        throw std::invalid_argument("unknown flag " + args[i]);
      }
    }
    TaggedReader reader(std::filesystem::path(args.at(0)), format);
    const std::vector<Sentence> sentences = reader.take();
    std::cerr << reader.account() << '\n';
    if (quiet) return 0;
    for (const Sentence& sentence : sentences) {
      std::cout << Json{{"words", sentence.words}, {"tags", sentence.tags}} << '\n';
    }
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return dynamic_cast<const UserError*>(&error) != nullptr ? 2 : 1;
  }
}
