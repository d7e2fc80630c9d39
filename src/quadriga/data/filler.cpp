#include "quadriga/data/filler.h"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/ones.h>

#include <functional>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"
#include "quadriga/data/packing.h"

namespace quadriga {
namespace {

// Given an extent's path and the piece's own size there, the size to fill it to.
using Sizer = std::function<int64_t(const std::string& path, int64_t own)>;

struct Filling {
  int64_t value = 0;
  int64_t dimension = 0;
};

// By a tensor's name. An index points at the first row, and a history has one entry.
const std::map<std::string, Filling> kFillings{{"ids", {}},
                                               {"type_ids", {}},
                                               {"positions", {}},
                                               {"boxes", {.dimension = 1}},
                                               {"tokens", {}},
                                               {"output_rows", {}},
                                               {"words", {}},
                                               {"rows", {}},
                                               {"entries", {}},
                                               {"lengths", {1}},
                                               {"targets", {kFillerLabel}},
                                               {"tags", {kFillerLabel}},
                                               {"labels", {kFillerLabel}}};

at::Tensor extended(const at::Tensor& tensor, int64_t size, const Filling& filling = {}) {
  std::vector<int64_t> margins(2 * (tensor.dim() - filling.dimension));
  margins.back() = size - tensor.size(filling.dimension);
  return at::constant_pad_nd(tensor, margins, filling.value);
}

// The added sequences are empty. Rows of filler belong to none, and all lie on the first slot of
// the last, where nothing else can see them.
Packing filled(const Packing& own, const std::string& path, const Sizer& size) {
  const int64_t own_rows = own.slots.size(0);
  const int64_t rows = size(path + "/rows", own_rows);
  const int64_t sequences = size(path + "/sequences", own.sequences() + 1);
  const int64_t longest = size(path + "/longest", own.longest);
  const at::Tensor slots =
      own.slots.div(std::max<int64_t>(own.longest, 1), "trunc").mul(longest).add(own.positions);
  return {extended(own.offsets, sequences + 1, {own_rows}), extended(own.positions, rows),
          extended(slots, rows, {(sequences - 1) * longest}), longest};
}

Value filled(const Value& part, const std::string& path, const Sizer& size) {
  const std::string name = path.substr(path.rfind('/') + 1);
  if (part.contains("offsets")) return filled(Packing::from(part), path, size).value();
  if (part.is<int64_t>()) return name == "longest" ? size(path, part.as<int64_t>()) : part;
  if (part.is<double>()) return part;
  if (part.is<Value::Map>()) {
    Value all = Value::Map();
    for (const auto& [key, item] : part.as<Value::Map>())
      all[key] = filled(item, cat(path, "/", key), size);
    if (part.contains("labels") && part.tensor("labels").is_floating_point()) {
      all["weights"] =
          extended(at::ones({part.tensor("labels").size(0), 1}), all.tensor("labels").size(0));
    }
    return all;
  }
  const auto filling = kFillings.find(name);
  if (filling == kFillings.end() || !part.is<at::Tensor>()) {
    throw UserError(cat("XLA needs fixed shapes, and this task or model has none for its ",
                        quote(path.substr(1))),
                    "Run it on the CPU or on GPUs: --devices auto.");
  }
  at::Tensor tensor = part.as<at::Tensor>();
  if (name == "entries") tensor = extended(tensor, size(path + "/longest", tensor.size(1)), {0, 1});
  return extended(tensor, size(path, tensor.size(filling->second.dimension)), filling->second);
}

}  // namespace

Extents extents_of(const Value& piece) {
  Extents extents;
  filled(piece, "", [&](const std::string& path, int64_t own) { return extents[path] = own; });
  return extents;
}

Value filled_to(const Value& piece, const Extents& budget) {
  return filled(piece, "",
                [&](const std::string& path, int64_t /*own*/) { return budget.at(path); });
}

int64_t output_rows_of(const Value& piece) {
  const Value& last = piece.contains("target") ? piece.at("target") : piece;
  return last.tensor(last.contains("output_rows") ? "output_rows" : "ids").size(0);
}

}  // namespace quadriga
