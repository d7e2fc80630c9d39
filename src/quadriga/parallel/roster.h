#pragma once

#include <optional>
#include <string>
#include <vector>

namespace quadriga {

// What one rank could work on.
struct Offer {
  std::string node;                 // ranks compete for places only within one
  std::vector<std::string> places;  // each takes one rank: a GPU's UUID, say, or a core
};

// For each rank, which of its places it takes, or nothing if it is surplus. As many ranks as
// possible get a place, the lower first, and each the first that is free.
std::vector<std::optional<size_t>> match_places(const std::vector<Offer>& offers);

}  // namespace quadriga
