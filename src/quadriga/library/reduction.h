#pragma once

#include "quadriga/library/module.h"

// What a module's loss is, as --loss_reduction names it. A step's pieces are weighted to match, so
// that together they give the loss of the whole step as one batch.
namespace quadriga::reduction {

inline const std::string kSum = "sum";
// None of the others. The pieces are then the user's batches, and their losses are averaged.
inline const std::string kBatch = "batch";

// The factor that turns a batch's loss into a sum.
double weight_of(const std::string& name, const Value& batch, size_t examples,
                 const std::string& labels_key);

// For the log.
std::string describe(const std::string& name, int64_t batch_size);

struct Subject {
  Module& module;
  const Collate& collate;
  const std::string& labels_key;
  c10::Device device;
  bool trains;
  int64_t batch_size;
};
// Tries a few examples of unequal lengths, whole and split. In training the gradients must agree
// too, since a fresh head gives every example much the same loss. Empty if there is no loss.
std::string find(const Subject& subject, std::vector<Example> sample);

}  // namespace quadriga::reduction
