#include "quadriga/parallel/roster.h"

#include <map>
#include <set>

namespace quadriga {
namespace {

// A largest bipartite matching, by augmenting paths.
class Matching {
 public:
  explicit Matching(const std::vector<Offer>& offers) : offers_(offers), taken_(offers.size()) {}

  std::vector<std::optional<size_t>> find() && {
    for (size_t rank = 0; rank < offers_.size(); ++rank) {
      asked_to_move_.clear();
      seat(rank);
    }
    return std::move(taken_);
  }

 private:
  bool seat(size_t rank) {
    if (!asked_to_move_.insert(rank).second) return false;
    const Offer& offer = offers_[rank];
    for (const bool may_displace : {false, true}) {
      for (size_t choice = 0; choice < offer.places.size(); ++choice) {
        const std::pair place{offer.node, offer.places[choice]};
        if (holders_.contains(place) && !(may_displace && seat(holders_.at(place)))) continue;
        holders_[place] = rank;
        taken_[rank] = choice;
        return true;
      }
    }
    return false;
  }

  const std::vector<Offer>& offers_;
  std::vector<std::optional<size_t>> taken_;
  std::map<std::pair<std::string, std::string>, size_t> holders_;
  std::set<size_t> asked_to_move_;
};

}  // namespace

std::vector<std::optional<size_t>> match_places(const std::vector<Offer>& offers) {
  return Matching(offers).find();
}

}  // namespace quadriga
