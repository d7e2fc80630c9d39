// A block takes some rows of one head of one sequence, and the other side passes by a tile at a
// time. Scores are in units of log 2. Backward is two kernels, so that no two blocks add to one
// row: first for the queries, and then for the keys and values.

#include "quadriga/kernels/cuda/tiles.h"

namespace quadriga::gpu {

inline constexpr float kLog2E = 1.44269504F;

// One head of one sequence.
class Head {
 public:
  Head(const job::Attention& job, int64_t sequence, int head)
      : job_(job),
        head_(head),
        key_head_(head / static_cast<int>(job.form.heads / job.form.key_heads)),
        first_query_(job.query_offsets[sequence]),
        first_key_(job.key_offsets[sequence]),
        queries_(static_cast<int>(job.query_offsets[sequence + 1] - first_query_)),
        keys_(static_cast<int>(job.key_offsets[sequence + 1] - first_key_)),
        most_ahead_(job.form.causal ? 0 : keys_),
        most_behind_(job.form.window > 0 ? static_cast<int>(smaller(job.form.window - 1, queries_))
                                         : queries_),
        scale_(static_cast<float>(job.form.scale)) {}

  int queries() const { return queries_; }
  int keys() const { return keys_; }
  float scale() const { return scale_; }
  // The keys that some of these queries see, and the other way round.
  int first_key_for(int query) const { return query > most_behind_ ? query - most_behind_ : 0; }
  int end_key_for(int end) const { return static_cast<int>(smaller(keys_, end + most_ahead_)); }
  int first_query_for(int key) const { return key > most_ahead_ ? key - most_ahead_ : 0; }
  int end_query_for(int end) const {
    return static_cast<int>(smaller(queries_, end + most_behind_));
  }

  int64_t query_at(int row) const {
    return (first_query_ + row) * job_.query_stride + head_ * job_.form.head_size;
  }
  int64_t output_at(int row) const {
    return ((first_query_ + row) * job_.form.heads + head_) * job_.form.head_size;
  }
  int64_t key_at(int row) const {
    return (first_key_ + row) * job_.key_stride + key_head_ * job_.form.head_size;
  }
  int64_t value_at(int row) const { return key_at(row) + job_.form.key_width(); }
  int64_t bias_at(int distance) const {
    return head_ * job_.distances + job_.distances / 2 + distance;
  }
  float* statistics(int row) const {
    return job_.statistics + 2 * ((first_query_ + row) * job_.form.heads + head_);
  }

  uint32_t dropout_key(int row) const {
    return row < queries_ ? RowDropout::key_of(job_.mask, first_query_ + row) : 0;
  }
  float dropout(uint32_t key_of_query, int key) const {
    const auto first = static_cast<uint32_t>(head_ * job::DropoutMask::kColumnsPerHead);
    return RowDropout::factor(job_.mask, key_of_query, first + key);
  }

  // From products to scores, for the warp's rows from `row` on and the columns from `column` on. A
  // hidden pair gets a score whose weight is zero under any peak.
  template <bool RowsAreKeys, bool Biased, int Columns>
  void score(Fragment<Columns>& pairs, int row, int column) const {
    const int query = RowsAreKeys ? column : row;
    const int key = RowsAreKeys ? row : column;
    const int last_query = query + (RowsAreKeys ? Columns : 16) - 1;
    const int last_key = key + (RowsAreKeys ? 16 : Columns) - 1;
    if (!Biased && sees(last_query, key) && sees(query, last_key)) {
      return pairs.each_value([&](float& value, int, int) { value *= scale_ * kLog2E; });
    }
    // The columns that each of this thread's rows sees.
    const int rows = RowsAreKeys ? keys_ : queries_;
    const int columns = RowsAreKeys ? queries_ : keys_;
    each<2>([&](int own_half) {
      const int own = row + pairs.first_row() + 8 * own_half;
      const int low = own - (RowsAreKeys ? most_ahead_ : most_behind_) - column;
      const int reach = own + (RowsAreKeys ? most_behind_ : most_ahead_);
      const int high = own >= rows ? -1 : (reach < columns ? reach : columns - 1) - column;
      pairs.each_value([&](float& value, int half, int across) {
        if (half != own_half) return;
        const bool is_seen = across >= low && across <= high;
        const int distance = RowsAreKeys ? own - column - across : column + across - own;
        const float shift = Biased && is_seen ? job_.distance_bias[bias_at(0) + distance] : 0;
        value = is_seen ? (value * scale_ + shift) * kLog2E : 2 * kLowest;
      });
    });
  }

 private:
  bool sees(int query, int key) const {
    return query < queries_ && key < keys_ && key - query <= most_ahead_ &&
           query - key <= most_behind_;
  }

  const job::Attention& job_;
  int head_, key_head_;
  int64_t first_query_, first_key_;
  int queries_, keys_, most_ahead_, most_behind_;
  float scale_;
};

// Which rows a block owns. Each sequence has blocks enough for the longest.
template <int Own>
struct Share {
  int64_t sequence;
  int first, warp_first, thread_first;

  explicit Share(int64_t longest) {
    const auto tiles = static_cast<uint32_t>(ceil_div(longest, Own));
    sequence = static_cast<uint32_t>(block_x()) / tiles;
    first = static_cast<int>(block_x() - sequence * tiles) * Own;
    warp_first = first + 16 * warp();
    thread_first = warp_first + lane() / 4;
  }
  int row(int half) const { return thread_first + 8 * half; }
};

template <class T>
void pass_keys(const job::Attention& job, const Head& head, int key) {
  wait_for_block();
  const int present = head.keys() - key;
  T::passing(0).template fill<T::kPassing>(job.keys, head.key_at(key), job.key_stride, present);
  T::passing(1).template fill<T::kPassing>(job.keys, head.value_at(key), job.key_stride, present);
  wait_for_block();
}

template <int Type, int Size, int Passing, int Drops, int Biased>
void attention_forward(const job::Attention& job) {
  using T = Tile<Type, Size, Passing>;
  const Share<T::kOwn> own(job.longest);
  const Head head(job, own.sequence, static_cast<int>(block_y()));
  if (own.first >= head.queries()) return;
  T::own(0).template fill<T::kOwn>(job.queries, head.query_at(own.first), job.query_stride,
                                   head.queries() - own.first);
  const uint32_t dropout_keys[2] = {head.dropout_key(own.row(0)), head.dropout_key(own.row(1))};

  typename T::Rows y;
  float peak[2] = {kLowest, kLowest};
  float total[2] = {};
  const int end = head.end_key_for(own.first + T::kOwn);
  for (int key = head.first_key_for(own.first); key < end; key += T::kPassing) {
    pass_keys<T>(job, head, key);
    if (own.warp_first >= head.queries()) continue;
    typename T::Pairs weights = T::own(0).dots(T::passing(0));
    head.score<false, Biased>(weights, own.warp_first, key);

    float higher[2] = {peak[0], peak[1]};
    weights.each_value(
        [&](float value, int half, int) { higher[half] = fmaxf(higher[half], value); });
    float shrink[2];
    each<2>([&](int half) {
      higher[half] = over_lanes<Largest, 4>(higher[half]);
      shrink[half] = exp2f(peak[half] - higher[half]);
      peak[half] = higher[half];
      total[half] *= shrink[half];
    });
    y.each_value([&](float& value, int half, int) { value *= shrink[half]; });
    weights.each_value([&](float& value, int half, int) {
      value = exp2f(value - peak[half]);
      total[half] += value;
    });
    if constexpr (Drops) {
      weights.each_value([&](float& value, int half, int column) {
        value *= head.dropout(dropout_keys[half], key + column);
      });
    }
    T::passing(1).add_weighted(y, weights);
  }
  each<2>([&](int half) {
    const float sum = over_lanes<Sum, 4>(total[half]);
    if (own.row(half) >= head.queries()) return;
    T::write(job.y, head.output_at(own.row(half)), y, half, 1 / sum);
    if (lane() % 4 == 0) head.statistics(own.row(half))[0] = peak[half] + log2f(sum);
  });
}

// The product of a row's y and dy, which is that of its weights and their gradients.
template <int Type, int Size>
float mean_slope(const job::Attention& job, const Head& head, int row) {
  float sum = 0;
  if (row < head.queries()) {
    each<Size / 8>([&](int group) {
      const int64_t at = head.output_at(row) + 8 * group + lane() % 4 * 2;
      const Floats<2> y = load<Type, 2>(job.y, at);
      const Floats<2> dy = load<Type, 2>(job.dy, at);
      sum += y[0] * dy[0] + y[1] * dy[1];
    });
  }
  return over_lanes<Sum, 4>(sum);
}

// With p the weights before dropout and dp their gradient, that of the scores is
// p x (dp - sum(p x dp)).
template <int Type, int Size, int Passing, int Drops, int Biased>
void attention_queries(const job::Attention& job) {
  using T = Tile<Type, Size, Passing>;
  const Share<T::kOwn> own(job.longest);
  const Head head(job, own.sequence, static_cast<int>(block_y()));
  if (own.first >= head.queries()) return;
  const int present = head.queries() - own.first;
  T::own(0).template fill<T::kOwn>(job.queries, head.query_at(own.first), job.query_stride,
                                   present);
  T::own(1).template fill<T::kOwn>(job.dy, head.output_at(own.first), job.form.width(), present);
  uint32_t dropout_keys[2];
  float log_sum[2] = {};
  float mean[2];
  each<2>([&](int half) {
    dropout_keys[half] = head.dropout_key(own.row(half));
    mean[half] = mean_slope<Type, Size>(job, head, own.row(half));
    if (own.row(half) >= head.queries()) return;
    log_sum[half] = head.statistics(own.row(half))[0];
    if (lane() % 4 == 0) head.statistics(own.row(half))[1] = mean[half];
  });
  // A tile's gradients for the bias, from its lowest distance on. Each thread sees to one.
  static_assert(T::kOwn + T::kPassing <= T::kThreads);
  auto* const diagonals = reinterpret_cast<float*>(shared_memory());
  diagonals[thread()] = 0;

  typename T::Rows dqueries;
  const int end = head.end_key_for(own.first + T::kOwn);
  for (int key = head.first_key_for(own.first); key < end; key += T::kPassing) {
    pass_keys<T>(job, head, key);
    if (own.warp_first < head.queries()) {
      typename T::Pairs scores = T::own(0).dots(T::passing(0));
      head.score<false, Biased>(scores, own.warp_first, key);
      typename T::Pairs slopes = T::own(1).dots(T::passing(1));
      if constexpr (Drops) {
        slopes.each_value([&](float& value, int half, int column) {
          value *= head.dropout(dropout_keys[half], key + column);
        });
      }
      T::Pairs::each_place([&](int group, int i, int half, int) {
        float& slope = slopes.values[group][i];
        slope = exp2f(scores.values[group][i] - log_sum[half]) * (slope - mean[half]);
      });
      T::passing(0).add_weighted(dqueries, slopes);
      if (Biased && job.dbias != nullptr) {
        slopes.each_value([&](float value, int half, int column) {
          const int diagonal = column - (own.row(half) - own.first) + T::kOwn;
          if (value != 0) add_atomically(diagonals + diagonal, value);
        });
      }
    }
    if (!Biased || job.dbias == nullptr) continue;
    wait_for_block();
    if (const float sum = diagonals[thread()]; sum != 0) {
      add_atomically(job.dbias + head.bias_at(key - own.first - T::kOwn + thread()), sum);
      diagonals[thread()] = 0;
    }
  }
  each<2>([&](int half) {
    if (own.row(half) >= head.queries()) return;
    T::write(job.dqueries, head.query_at(own.row(half)), dqueries, half, head.scale());
  });
}

// Here the rows are keys, and the queries of every head that they serve pass by.
template <int Type, int Size, int Passing, int Drops, int Biased>
void attention_keys(const job::Attention& job) {
  using T = Tile<Type, Size, Passing>;
  struct Note {
    float log_sum, mean;
    uint32_t dropout_key;
  };
  static_assert(T::kPassing * sizeof(Note) <= 4 * job::AttentionTiles::kNotes);
  auto* const notes = reinterpret_cast<Note*>(shared_memory());
  const Share<T::kOwn> own(job.longest_key);
  const auto served = static_cast<int>(job.form.heads / job.form.key_heads);
  const int first_head = static_cast<int>(block_y()) * served;
  const Head keyed(job, own.sequence, first_head);
  if (own.first >= keyed.keys()) return;
  const int keys = keyed.keys() - own.first;
  T::own(0).template fill<T::kOwn>(job.keys, keyed.key_at(own.first), job.key_stride, keys);
  T::own(1).template fill<T::kOwn>(job.keys, keyed.value_at(own.first), job.key_stride, keys);

  typename T::Rows dkeys;
  typename T::Rows dvalues;
  for (int number = first_head; number < first_head + served; ++number) {
    const Head head(job, own.sequence, number);
    const int end = head.end_query_for(own.first + T::kOwn);
    for (int query = head.first_query_for(own.first); query < end; query += T::kPassing) {
      const int present = head.queries() - query;
      wait_for_block();
      T::passing(0).template fill<T::kPassing>(job.queries, head.query_at(query), job.query_stride,
                                               present);
      T::passing(1).template fill<T::kPassing>(job.dy, head.output_at(query), job.form.width(),
                                               present);
      if (thread() < T::kPassing) {
        Note note{0, 0, head.dropout_key(query + thread())};
        if (thread() < present) {
          note.log_sum = head.statistics(query + thread())[0];
          note.mean = head.statistics(query + thread())[1];
        }
        notes[thread()] = note;
      }
      wait_for_block();
      if (own.warp_first >= head.keys()) continue;

      typename T::Pairs weights = T::own(0).dots(T::passing(0));
      head.score<true, Biased>(weights, own.warp_first, query);
      typename T::Pairs slopes = T::own(1).dots(T::passing(1));
      T::Pairs::each_place([&](int group, int i, int half, int column) {
        const Note& note = notes[column];
        const float weight = exp2f(weights.values[group][i] - note.log_sum);
        const float dropped =
            Drops ? weight * head.dropout(note.dropout_key, own.row(half)) : weight;
        slopes.values[group][i] = dropped * slopes.values[group][i] - weight * note.mean;
        weights.values[group][i] = dropped;
      });
      T::passing(1).add_weighted(dvalues, weights);
      T::passing(0).add_weighted(dkeys, slopes);
    }
  }
  each<2>([&](int half) {
    if (own.row(half) >= keyed.keys()) return;
    T::write(job.dkeys, keyed.key_at(own.row(half)), dkeys, half, keyed.scale());
    T::write(job.dkeys, keyed.value_at(own.row(half)), dvalues, half, 1);
  });
}

}  // namespace quadriga::gpu
