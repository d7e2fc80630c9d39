#pragma once

#include "quadriga/tables/question.h"

namespace quadriga::tables {

// The first four features of a link between a word of the question and a column's name. All are 0
// if they have nothing in common.
Link match_name(const Word& word, const Words& name);

// Of the name's words that are not fillers, those that the question has.
float share_named(const Words& question, const Words& name);

// Of a question whose entities are known.
std::vector<Link> links_of(const Question& question);

}  // namespace quadriga::tables
