#pragma once

#include "quadriga/data/example.h"
#include "quadriga/data/packing.h"
#include "quadriga/formats/form_page.h"
#include "quadriga/nn/architecture.h"
#include "quadriga/tasks/tagging/windows.h"

namespace quadriga::forms {

// What a model sees of a page beside its tokens. Empty for one that reads only text.
struct PageView {
  using Edges = std::array<int16_t, 4>;  // left, top, right and bottom, up to kPageScale

  std::vector<Edges> boxes;  // one for each of the windows' ids
  at::Tensor pixels;         // uint8 [side, side, 3], if the model reads the image
  int64_t image_rows = 0;    // that the image adds to all the windows together
};

PageView::Edges edges_on(const FormPage& page, const Box& box);

// `words` are those that the windows were cut from, and `first_tokens` is as for cut_windows.
PageView view_of(const FormPage& page, std::span<const FormWord> words,
                 std::span<const int32_t> first_tokens, const tagging::Windows& windows,
                 const tagging::Windowing& windowing, const StackSpec& encoder);

// Collects examples' windows into the state that an encoder reads, with or without a layout.
class WindowBatch {
 public:
  WindowBatch(const StackSpec& encoder, std::optional<uint32_t> step_key);

  // The encoder is to leave the rows of `outputs`, which are ascending places in the windows' ids.
  void add(int64_t example_id, const tagging::Windows& windows, const PageView& view,
           std::span<const int32_t> outputs);
  int64_t outputs() const { return std::ssize(output_rows_); }
  Value state() &&;

 private:
  void add_row(std::vector<int64_t>& kind, int64_t position, const PageView::Edges& box);
  void add_cells();

  bool has_boxes_;
  const BackboneSpec* backbone_;  // or null
  std::optional<TokenKeys> keys_;
  std::vector<int64_t> ids_, lengths_, output_rows_, edges_;
  std::vector<int64_t> text_rows_, image_rows_, cells_, positions_;
  std::vector<at::Tensor> images_;
  int64_t rows_ = 0;
};

}  // namespace quadriga::forms
