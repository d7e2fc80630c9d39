// rows_probe FILE NAME...             a field for each usual name; with a ?, a value of any kind
// rows_probe --parallel SOURCE TARGET
// Prints each row's values as a JSON line, and the account on standard error.

#include <iostream>

#include "quadriga/base/error.h"
#include "quadriga/formats/rows.h"

int main(int argc, char** argv) {
  using namespace quadriga;
  try {
    const std::vector<std::string> args(argv + 1, argv + argc);
    const auto input = [&](size_t i) { return Input(std::filesystem::path(args.at(i))); };
    std::vector<Field> fields;
    for (size_t i = 1; i < args.size(); ++i) {
      const std::string name = args[i].substr(0, args[i].find('?'));
      fields.push_back({.flag = "--" + name,
                        .usual = {name},
                        .takes_leftover = true,
                        .is_text = name == args[i]});
    }
    RowReader reader = args.at(0) == "--parallel" ? RowReader::parallel(input(1), input(2))
                                                  : RowReader(input(0), fields);
    while (const auto row = reader.next()) std::cout << Json(row->values) << '\n';
    std::cerr << reader.account() << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return dynamic_cast<const UserError*>(&error) != nullptr ? 2 : 1;
  }
}
