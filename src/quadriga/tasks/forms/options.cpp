#include "quadriga/tasks/forms/options.h"

#include <ranges>
#include <set>

#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/options.h"
#include "quadriga/base/strings.h"
#include "quadriga/nn/box_embeddings.h"

namespace quadriga::forms {
namespace {

const std::string kTrainingEnding = ".train.json";
constexpr const char* kWhereToGet =
    "XFUND is published at https://github.com/doc-analysis/XFUND/releases: put files such as "
    "zh.train.json and zh.val.json in one folder, unpack their .zip files there, and give it as "
    "--data_dir with --lang zh. FUNSD's folder, from https://guillaumejaume.github.io/FUNSD, needs "
    "no --lang.";

// Small beside a word's vector, so that the encoder starts close to what it was.
constexpr double kFreshAmplitude = 0.02;

}  // namespace

void FormOptions::declare(OptionSet& options) {
  options.add(
      "lang", &lang,
      "The language of the XFUND files in --data_dir: zh takes zh.train.json and zh.val.json.");
  options.add("additional_langs", &additional_langs,
              "Also train on these languages' files, which lie beside the first: de+es, or all.");
  options.add("layout_embeddings", &layout_embeddings,
              "Give a BERT new embeddings of boxes, which makes it a LayoutLM.");
}

bool FormOptions::names_forms(const fs::path& data_dir) const {
  return !lang.empty() || (!data_dir.empty() && (fs::exists(data_dir / "training_data") ||
                                                 fs::exists(data_dir / "testing_data")));
}

std::optional<fs::path> FormOptions::file_in(const fs::path& data_dir, const std::string& stem,
                                             bool required) const {
  std::vector<std::string> names{stem == "train" ? "training_data" : "testing_data"};
  if (!lang.empty()) names = {cat(lang, ".", stem, ".json")};
  if (!lang.empty() && stem == "test") names.push_back(lang + ".val.json");
  for (const std::string& name : names) {
    if (!data_dir.empty() && fs::exists(data_dir / name)) return data_dir / name;
  }
  if (!required && (data_dir.empty() || names_forms(data_dir))) return std::nullopt;
  throw UserError(data_dir.empty()
                      ? cat("there is no data: neither --data_dir nor --",
                            stem == "val" ? "validation" : stem, "_file is given")
                      : cat("--data_dir: there is no ", (data_dir / names.back()).string(),
                            lang.empty() ? ", and no --lang" : ""),
                  kWhereToGet);
}

ModelConfig FormOptions::config(const TaskInputs& inputs) const {
  ModelConfig stored = config_in(inputs.folders);
  const std::string type = stored.text("model_type");
  if (!layout_embeddings || type.starts_with("layout")) return stored;
  if (type != "bert" || !inputs.files.train) {
    throw UserError(cat("--layout_embeddings is for training a model of type bert",
                        type == "bert" ? "" : cat(", and this one's is ", type)),
                    "Leave it out, or train a BERT, such as bert-base-multilingual-cased.");
  }
  if (inputs.tuning.use_peft || inputs.tuning.describes_adapter() ||
      !inputs.folders.adapter.empty()) {
    throw UserError("--layout_embeddings cannot be used with LoRA",
                    "Train all the weights, or start from a layout model.");
  }
  Json changed = stored.json();
  changed["model_type"] = "layoutlm";
  changed["max_2d_position_embeddings"] = 1024;
  return ModelConfig::of(changed, stored.path().string());
}

std::map<std::string, Initial> FormOptions::fresh(const TaskInputs& inputs,
                                                  const Architecture& model) const {
  std::map<std::string, Initial> tables;
  if (!layout_embeddings) return tables;
  if (config_in(inputs.folders).text("model_type") != "bert") {
    log::info("--layout_embeddings is not used: the model has its own");
    return tables;
  }
  for (const std::string& name : BoxEmbeddings::table_names(model.first())) {
    tables[name] = Initial::waves(kFreshAmplitude);
  }
  return tables;
}

std::vector<fs::path> FormOptions::additional_files(const fs::path& first) const {
  const fs::path folder = first.has_parent_path() ? first.parent_path() : ".";
  std::set<std::string> names;
  for (const std::string& given : additional_langs) {
    for (const auto part : std::views::split(given, '+')) {
      const std::string code(std::from_range, part);
      if (code != "all") {
        names.insert(code + kTrainingEnding);
        continue;
      }
      for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        const std::string name = entry.path().filename().string();
        if (name.ends_with(kTrainingEnding) && !name.starts_with('.')) names.insert(name);
      }
    }
  }
  names.erase(first.filename().string());
  std::vector<fs::path> files;
  for (const std::string& name : names) {
    if (fs::exists(files.emplace_back(folder / name))) continue;
    throw UserError(cat("--additional_langs: there is no ", files.back().string()), kWhereToGet);
  }
  return files;
}

Pages FormOptions::read(const Input& input, const TaskInputs& inputs, const PageNeeds& needs,
                        bool trains) const {
  const DataOptions& data = inputs.data;
  if (!data.text_column_name.empty() || !data.label_column_name.empty()) {
    throw UserError(
        cat(input.path().string(), " holds pages, which have no columns to choose from"),
        "Leave out --text_column_name and --label_column_name.");
  }
  if (data.streaming) log::info("--streaming is not used: pages are held in memory");
  if (!inputs.files.train && !additional_langs.empty()) {
    log::info("--additional_langs is not used: it is for training");
  }
  if (!lang.empty() && !input.path().filename().string().starts_with(lang + ".")) {
    log::info(cat("--lang is not used for ", input.path().string()));
  }
  Pages pages;
  const auto add = [&](const Input& one) {
    const FormPages found = read_pages(one, needs);
    log::info(found.account);
    pages.append_range(found.pages);
  };
  add(input);
  if (trains) std::ranges::for_each(additional_files(input.path()), add);
  return pages;
}

}  // namespace quadriga::forms
