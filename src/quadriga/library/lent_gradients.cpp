#include "quadriga/library/lent_gradients.h"

namespace quadriga {
namespace {

class Lender final : public Optimiser {
 public:
  Lender(const OwnOptimiser& own, const UserTask& task, const Engine& engine,
         const OptimiserOptions& options, bool has_threads)
      : Optimiser(engine.model.parameters(), options),
        own_(own),
        task_(task),
        workers_(engine.workers),
        has_threads_(has_threads) {}

  bool needs_whole_tensors() const override { return false; }
  bool can_update_unread() const override { return false; }
  std::optional<double> own_rate() const override { return rate_; }

 private:
  void apply(const std::vector<Due>& due, double rate, double gradient_scale) override {
    if (!has_threads_ || workers_.is_first()) step(due, rate, gradient_scale);
    if (!has_threads_) return;
    for (const Due& one : due) workers_.broadcast(trained()[one.index]->value().detach());
  }

  void step(const std::vector<Due>& due, double rate, double gradient_scale) {
    std::vector<std::pair<at::Tensor, at::Tensor>> lent;  // the user's tensor, and our value of it
    for (const Due& one : due) {
      const Parameter& parameter = *trained()[one.index];
      const Portions values = parameter.split(Held::whole(parameter.value()));
      const Portions gradients =
          parameter.split(Held::whole(parameter.gradient().mul_(gradient_scale)));
      for (size_t i = 0; i < values.size(); ++i) {
        const TensorName& part = values[i].tensor;
        const at::Tensor leaf = task_.original(part.name);
        leaf.mutable_grad() = part.as_stored(gradients[i].held.elements).to(leaf.scalar_type());
        lent.emplace_back(leaf, part.as_stored(values[i].held.elements));
      }
    }
    rate_ = own_.step(rate);
    for (const auto& [leaf, value] : lent) {
      leaf.mutable_grad().reset();
      if (!leaf.is_alias_of(value)) value.copy_(leaf.detach());
    }
  }

  Portions statistics() const override { return {}; }
  std::vector<at::Tensor> own_tensors() const override { return {}; }

  const OwnOptimiser& own_;
  const UserTask& task_;
  Communicator& workers_;
  bool has_threads_;
  std::optional<double> rate_;
};

}  // namespace

std::unique_ptr<Optimiser> lend_gradients(const OwnOptimiser& own, const UserTask& task,
                                          const Engine& engine, const OptimiserOptions& options,
                                          bool has_threads) {
  return std::make_unique<Lender>(own, task, engine, options, has_threads);
}

}  // namespace quadriga
