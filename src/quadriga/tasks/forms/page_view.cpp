#include "quadriga/tasks/forms/page_view.h"

#include <ATen/ops/_upsample_bilinear2d_aa.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include "quadriga/formats/image.h"

namespace quadriga::forms {
namespace {

constexpr int64_t kSide = BackboneSpec::kImageSide;
// As transformers' tokenizers give them.
constexpr PageView::Edges kOpeningBox{};
constexpr PageView::Edges kClosingBox{kPageScale, kPageScale, kPageScale, kPageScale};

const BackboneSpec* backbone_of(const StackSpec& encoder) {
  return encoder.page && encoder.page->vision ? &encoder.page->vision->backbone : nullptr;
}

// As LayoutLMv2ImageProcessor: squeezed to a square, with blue first.
at::Tensor pixels_of(const std::filesystem::path& file) {
  Image image = ImageFile(file).decode();
  const at::Tensor whole =
      at::from_blob(image.pixels.data(), {1, image.height, image.width, 3}, at::kByte);
  const at::Tensor small = at::_upsample_bilinear2d_aa(whole.permute({0, 3, 1, 2}), {kSide, kSide},
                                                       /*align_corners=*/false);
  return small[0].flip(0).permute({1, 2, 0}).contiguous();
}

}  // namespace

PageView::Edges edges_on(const FormPage& page, const Box& box) {
  const auto scaled = [](double pixels, double whole) {
    return static_cast<int16_t>(kPageScale * (pixels / whole));
  };
  return {scaled(box.left, page.width), scaled(box.top, page.height), scaled(box.right, page.width),
          scaled(box.bottom, page.height)};
}

PageView view_of(const FormPage& page, std::span<const FormWord> words,
                 std::span<const int32_t> first_tokens, const tagging::Windows& windows,
                 const tagging::Windowing& windowing, const StackSpec& encoder) {
  PageView view;
  if (!encoder.page) return view;
  const auto& [before, after] = windowing.frame;
  for (size_t window = 0; window < windows.lengths.size(); ++window) {
    view.boxes.insert(view.boxes.end(), before.size(), kOpeningBox);
    const int64_t body = windows.lengths[window] - std::ssize(before) - std::ssize(after);
    for (int64_t token = windows.starts[window]; token < windows.starts[window] + body; ++token) {
      const auto next_word = std::ranges::upper_bound(first_tokens, token) - first_tokens.begin();
      view.boxes.push_back(edges_on(page, words[next_word - 1].box));
    }
    view.boxes.insert(view.boxes.end(), after.size(), kClosingBox);
  }
  if (const BackboneSpec* backbone = backbone_of(encoder)) {
    view.pixels = pixels_of(page.image);
    view.image_rows = std::ssize(windows.lengths) * backbone->cells();
  }
  return view;
}

WindowBatch::WindowBatch(const StackSpec& encoder, std::optional<uint32_t> step_key)
    : has_boxes_(encoder.page.has_value()), backbone_(backbone_of(encoder)) {
  if (step_key) keys_.emplace(*step_key);
}

void WindowBatch::add(int64_t example_id, const tagging::Windows& windows, const PageView& view,
                      std::span<const int32_t> outputs) {
  if (windows.ids.empty()) return;
  ids_.append_range(windows.ids);
  if (keys_) keys_->add_example(example_id, std::ssize(windows.ids) + view.image_rows);
  if (backbone_ != nullptr) images_.push_back(view.pixels);
  auto output = outputs.begin();
  int32_t place = 0;
  for (const int32_t length : windows.lengths) {
    const int64_t first_row = rows_;
    for (int64_t position = 0; position < length; ++position, ++place) {
      for (; output != outputs.end() && *output == place; ++output) output_rows_.push_back(rows_);
      add_row(text_rows_, position, has_boxes_ ? view.boxes[place] : kOpeningBox);
    }
    if (backbone_ != nullptr) add_cells();
    lengths_.push_back(rows_ - first_row);
  }
}

void WindowBatch::add_row(std::vector<int64_t>& kind, int64_t position,
                          const PageView::Edges& box) {
  if (has_boxes_) edges_.append_range(box);
  if (backbone_ != nullptr) {
    kind.push_back(rows_);
    positions_.push_back(position);
  }
  ++rows_;
}

void WindowBatch::add_cells() {
  const auto edge = [](int64_t line, int64_t lines) {
    return static_cast<int16_t>(kPageScale * line / lines);
  };
  const int64_t rows = backbone_->rows;
  const int64_t columns = backbone_->columns;
  for (int64_t cell = 0; cell < backbone_->cells(); ++cell) {
    const auto [row, column] = std::div(cell, columns);
    cells_.push_back((std::ssize(images_) - 1) * backbone_->cells() + cell);
    add_row(
        image_rows_, cell,
        {edge(column, columns), edge(row, rows), edge(column + 1, columns), edge(row + 1, rows)});
  }
}

Value WindowBatch::state() && {
  if (ids_.empty()) {  // only blank lines or pages: the blocks get one token that nothing reads
    PageView blank{{kOpeningBox}};
    if (backbone_ != nullptr)
      blank = {blank.boxes, at::zeros({kSide, kSide, 3}, at::kByte), backbone_->cells()};
    add(0, {.ids = {0}, .lengths = {1}}, blank, {});
  }
  Value state = Value::Map{{"ids", at::tensor(ids_)},
                           {"sequences", Packing::of(lengths_).value()},
                           {"output_rows", at::tensor(output_rows_)}};
  if (keys_) state["keys"] = keys_->value();
  if (has_boxes_) state["boxes"] = at::tensor(edges_).view({-1, 4}).t().contiguous();
  if (backbone_ == nullptr) return state;

  std::vector<int64_t> order(rows_);
  int64_t next = 0;
  for (const int64_t row : text_rows_) order[row] = next++;
  for (const int64_t row : image_rows_) order[row] = next++;
  state["pixels"] = at::stack(images_);
  state["rows"] = Value::Map{{"text", at::tensor(text_rows_)},
                             {"image", at::tensor(image_rows_)},
                             {"cells", at::tensor(cells_)},
                             {"order", at::tensor(order)},
                             {"positions", at::tensor(positions_)}};
  return state;
}

}  // namespace quadriga::forms
