#pragma once

#include "quadriga/formats/form_reader.h"
#include "quadriga/tasks/pretrained.h"

namespace quadriga::forms {

using Pages = std::vector<std::shared_ptr<const FormPage>>;

// How pages are found and read, for both tasks that take them.
struct FormOptions {
  std::string lang;
  std::vector<std::string> additional_langs;
  bool layout_embeddings = false;

  void declare(OptionSet& options);

  // Whether `data_dir` is meant as XFUND's or FUNSD's folder.
  bool names_forms(const fs::path& data_dir) const;
  // The data in it for "train", "val" or "test". If it is not there, nothing or a UserError.
  std::optional<fs::path> file_in(const fs::path& data_dir, const std::string& stem,
                                  bool required) const;

  // The model's config: the checkpoint's or, under --layout_embeddings, that of a LayoutLM.
  ModelConfig config(const TaskInputs& inputs) const;
  // The tensors that the checkpoint then lacks.
  std::map<std::string, Initial> fresh(const TaskInputs& inputs, const Architecture& model) const;

  // Logs what it read. Training data has the --additional_langs too.
  Pages read(const Input& input, const TaskInputs& inputs, const PageNeeds& needs,
             bool trains) const;

 private:
  std::vector<fs::path> additional_files(const fs::path& first) const;
};

}  // namespace quadriga::forms
