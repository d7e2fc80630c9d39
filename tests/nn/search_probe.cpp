// Reads a list of cases and prints what Search makes of each, or its error:
//   {"settings": generation_config.json, "model": {"vocabulary", "levels", "spread", "end_bias"},
//    "prompts": [{"ids", "source", "most_new_tokens", "key"}], "sim": bool}
// With "config" in place of the rest, it prints the generation keys of that config.json.

#include <ATen/ops/empty.h>

#include <iostream>

#include "quadriga/base/error.h"
#include "quadriga/base/random.h"
#include "quadriga/device/sim.h"
#include "quadriga/nn/search/search.h"

namespace quadriga {
namespace {

// The stand-in model of test_search.py. A row's state is a hash of its source and its tokens.
at::Tensor logits_of(const Json& model, const std::vector<uint32_t>& states) {
  const int64_t vocabulary = model.at("vocabulary");
  const uint32_t levels = model.at("levels");
  const double spread = model.at("spread");
  const double end_bias = model.at("end_bias");
  at::Tensor logits = at::empty({std::ssize(states), vocabulary}, at::kFloat);
  float* next = logits.data_ptr<float>();
  for (const uint32_t state : states) {
    for (uint32_t token = 0; token < vocabulary; ++token) {
      const double level = random::draw(state, token) % levels;
      *next++ = (level / levels - 0.5) * spread + (token == 2 || token == 3 ? end_bias : 0);
    }
  }
  if (model.value("nan", false)) logits.select(1, vocabulary / 2).fill_(NAN);
  return logits;
}

at::Device simulated_device() {
  const DeviceInfo info = sim::describe(1).at(0);
  sim::open(info);
  return info.device;
}

Json run(const Json& input) {
  if (input.contains("config")) return SearchSettings::keys_in_model_config(input.at("config"));
  const Json& model = input.at("model");
  const at::Device device = input.value("sim", false) ? simulated_device() : at::kCPU;

  std::vector<Prompt> prompts;
  std::vector<uint32_t> states;
  for (const Json& prompt : input.at("prompts")) {
    prompts.push_back(
        {prompt.at("ids"), prompt.at("source"), prompt.at("most_new_tokens"), prompt.at("key")});
    uint32_t& state = states.emplace_back(0);
    for (const uint32_t token : prompts.back().source) state = random::draw(state, token);
    for (const uint32_t token : prompts.back().ids) state = random::draw(state, token);
  }

  Search search(SearchSettings::read(input.at("settings"), "the.json", model.at("vocabulary")),
                std::move(prompts));
  while (!states.empty()) {
    const Search::Rows rows = search.advance(logits_of(model, states).to(device));
    std::vector<uint32_t> next(rows.parents.size());
    for (size_t i = 0; i < next.size(); ++i) {
      next[i] = random::draw<uint32_t>(states.at(rows.parents[i]), rows.tokens[i]);
    }
    states = std::move(next);
  }
  Json texts = Json::array();
  for (const Generated& text : search.results()) {
    texts.push_back({{"ids", text.ids}, {"hit_limit", text.hit_limit}});
  }
  return texts;
}

}  // namespace
}  // namespace quadriga

int main() {
  using namespace quadriga;
  Json output = Json::array();
  for (const Json& input : Json::parse(std::cin)) {
    try {
      output.push_back(run(input));
    } catch (const UserError& error) {
      output.push_back(error.what());
    }
  }
  std::cout << output << '\n';
}
