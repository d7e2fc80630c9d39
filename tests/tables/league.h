#pragma once

#include "quadriga/tables/draft.h"

namespace quadriga::tables {

inline Question ask(std::string_view text, const Grid& grid) {
  return {words_of(text), std::make_shared<Table>(grid)};
}

inline Question ask(std::string_view text) {
  return ask(text, {{"Team", "Town", "Points", "Founded", "Record", "Notes"},
                    {{"Owls", "Alder, Norland", "1,200", "March 3, 1990", "7–2", ""},
                     {"Red Foxes", "Birchby, Norland", "950", "12 May 1985", "4–5", "Champions"},
                     {"Hares", "Coldwater, Sudland", "950", "1999-11-30", "6–3", "—"},
                     {"Otters", "Dunmere, Norland", "300", "June 2004", "1–8", "Relegated"},
                     {"Total", "", "3,400", "", "", ""}}});
}

// Every program that the grammar allows after `draft`.
inline std::vector<Draft> completions(const Draft& draft) {
  if (draft.is_whole()) return {draft};
  std::vector<Draft> all;
  for (const Choice& choice : draft.choices())
    all.append_range(completions(draft.after(choice.rule)));
  return all;
}

}  // namespace quadriga::tables
