#pragma once

#include <string_view>

#include "quadriga/formats/cell_reader.h"

// In most TSV files a quote is text, but spreadsheets, pandas and R quote cells as in CSV.
namespace quadriga {

// Strict, if every quote is where such a program puts it and some cell shows that one was at work.
// Otherwise text. `literal` is the dialect in which they are text.
Quotes quotes_of_tsv(const Input& input, const Dialect& literal);

// Whether a cell, with its quotes read as text, is like "a ""b"" c".
bool has_escaped_quotes(std::string_view cell);

}  // namespace quadriga
