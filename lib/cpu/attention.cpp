// Attention, computed for a block of queries at a time so that their weights stay in the cache. For short sequences the
// weights are kept for the backward pass. For longer ones it recomputes them.
#include "device/attention.hpp"

#include <algorithm>

#include "core/block.hpp"
#include "core/pool.hpp"
#include "cpu/drivers.hpp"
#include "cpu/kernel_table.hpp"
#include "cpu/windows.hpp"
#include "device/formulas/arithmetic.hpp"

namespace tapegrad::cpu {
namespace {

using kernel::AttentionTask;
using kernel::Heads;
using kernel::Matrix;
using kernel::RowFunction;

// Causal products take this many queries at a time, and each such strip uses only the keys that its queries see.
constexpr std::int64_t strip = 24;
constexpr std::int64_t longest_kept = 256;

// Causal weights that are kept use smaller blocks, so that little more than their lower triangle is stored.
std::int64_t block_length(const AttentionTask& task) {
  return std::min((task.form.causal && task.keys <= longest_kept ? 2 : 4) * strip, task.queries);
}

// How many keys the last of `rows` sees, which is the most that any of them does.
std::int64_t visible_to(const AttentionTask& task, Range rows) {
  return task.form.causal ? std::min(task.form.first_query + rows.last, task.keys) : task.keys;
}

// The length of a row of weights: an odd number of cache lines, so that a column's elements do not all map to one cache
// set.
std::int64_t padded(std::int64_t keys) { return (divide_up(keys, 16) | 1) * 16; }

// How many elements one head's stored weights take, for the queries before `end`.
std::int64_t weights_before(const AttentionTask& task, std::int64_t end) {
  std::int64_t total = 0;
  for_each_piece({0, end}, block_length(task),
                 [&](Range rows) { total += rows.size() * padded(visible_to(task, rows)); });
  return total;
}

// The work of one thread, on one head of keys and values at a time.
template <class T>
class Attender {
 public:
  static std::size_t scratch_bytes(const AttentionTask& task) { return Attender(task, nullptr).used_; }

  Attender(const AttentionTask& task, std::byte* scratch)
      : task_(task),
        block_length_(block_length(task)),
        group_(task.heads / task.key_heads),
        copies_(task.queries * group_ > strip),
        scratch_(scratch),
        scaled_(reserve(block_length_ * task.features)),
        weights_(reserve(block_length_ * padded(task.keys))),
        slopes_(reserve(task.incoming.data ? block_length_ * padded(task.keys) : 0)),
        incoming_copy_(reserve(task.incoming.data ? block_length_ * task.value_features : 0)),
        key_copy_(reserve(copies_ ? task.features * padded(task.keys) : 0)),
        value_copy_(reserve(copies_ ? task.value_features * padded(task.keys) : 0)),
        key_rows_copy_(reserve(copies_ && task.incoming.data ? task.features * task.keys : 0)) {}

  /// `head` counts the query's heads through the whole batch.
  void forward(std::int64_t head, std::int64_t block) {
    turn_to(head / group_);
    const Range rows = piece_of(task_.queries, block_length_, block);
    weigh(head, rows);
    const Matrix output = rows_of(task_.output, head, task_.heads, rows.first);
    mix(const_cast<T*>(at(output, 0, 0)), output.row_stride, weights_, rows, value_, task_.value_features);
  }

  void backward(std::int64_t key_head) {
    turn_to(key_head);
    const std::int64_t features = task_.features;
    T* const by_key = static_cast<T*>(task_.gradients[1]) + key_head * task_.keys * features;
    T* const by_value = static_cast<T*>(task_.gradients[2]) + key_head * task_.keys * task_.value_features;
    std::fill_n(by_key, task_.keys * features, T(0));
    std::fill_n(by_value, task_.keys * task_.value_features, T(0));
    for (std::int64_t head = key_head * group_; head < (key_head + 1) * group_; ++head) {
      for_each_piece({0, task_.queries}, block_length_, [&](Range rows) {
        const Matrix incoming =
            copied(incoming_copy_, task_.value_features, rows_of(task_.incoming, head, task_.heads, rows.first),
                   rows.size(), task_.value_features);
        weigh(head, rows);
        score(slopes_, rows, incoming, value_, task_.value_features);
        map_rows(RowFunction::attention_weights_backward, slopes_, rows);
        add_by_key(by_value, weights_, rows, incoming, task_.value_features);
        add_by_key(by_key, slopes_, rows, {scaled_, features, 1}, features);
        T* const by_query = static_cast<T*>(task_.gradients[0]) + (head * task_.queries + rows.first) * features;
        mix(by_query, features, slopes_, rows, key_, features);
        scale(by_query, rows.size() * features);
      });
    }
  }

 private:
  T* reserve(std::int64_t elements) {
    const std::size_t offset = used_;
    used_ += static_cast<std::size_t>(divide_up(elements, 16) * 16) * sizeof(T);
    return scratch_ ? reinterpret_cast<T*>(scratch_ + offset) : nullptr;
  }

  static const T* at(const Matrix& matrix, std::int64_t row, std::int64_t column) {
    return static_cast<const T*>(matrix.data) + row * matrix.row_stride + column * matrix.column_stride;
  }
  static Matrix from_row(const Matrix& matrix, std::int64_t row) {
    return {at(matrix, row, 0), matrix.row_stride, matrix.column_stride};
  }
  static Matrix rows_of(const Heads& x, std::int64_t head, std::int64_t heads, std::int64_t first) {
    const T* corner = static_cast<const T*>(x.data) + head / heads * x.strides[0] + head % heads * x.strides[1];
    return from_row({corner, x.strides[2], x.strides[3]}, first);
  }

  std::int64_t visible(Range rows) const { return visible_to(task_, rows); }
  void for_each_strip(Range range, const auto& visit) const {
    for_each_piece(range, task_.form.causal ? strip : range.size(), visit);
  }

  Matrix copied(T* copy, std::int64_t stride, const Matrix& x, std::int64_t rows, std::int64_t columns) const {
    copy_({copy, x.data, rows, columns, stride, 1, x.row_stride, x.column_stride});
    return {copy, stride, 1};
  }

  void turn_to(std::int64_t key_head) {
    if (std::exchange(key_head_, key_head) == key_head) return;
    const auto as_rows = [&](T* copy, const Matrix& x, std::int64_t features) {
      return copies_ ? copied(copy, features, x, task_.keys, features) : x;
    };
    const auto as_columns = [&](T* copy, const Matrix& x, std::int64_t features) {
      const Matrix transposed{x.data, x.column_stride, x.row_stride};
      return copies_ ? copied(copy, padded(task_.keys), transposed, features, task_.keys) : transposed;
    };
    const Matrix value = rows_of(task_.value, key_head, task_.key_heads, 0);
    key_ = rows_of(task_.key, key_head, task_.key_heads, 0);
    if (task_.incoming.data) key_ = as_rows(key_rows_copy_, key_, task_.features);
    key_columns_ = as_columns(key_copy_, key_, task_.features);
    value_ = task_.incoming.data ? as_columns(value_copy_, value, task_.value_features)
                                 : as_rows(value_copy_, value, task_.value_features);
  }

  void scale(T* x, std::int64_t count) const {
    const auto factor = static_cast<T>(task_.form.scale);
    multiply_(x, x, &factor, nullptr, count, /*repeated=*/2);
  }

  // Fills `scaled_` with the queries of `rows`, and `weights_` with a row for each.
  void weigh(std::int64_t head, Range rows) {
    const std::int64_t features = task_.features;
    copied(scaled_, features, rows_of(task_.query, head, task_.heads, rows.first), rows.size(), features);
    scale(scaled_, rows.size() * features);
    if (kept_) weights_ = kept_ + head * kept_by_head_ + weights_before(task_, rows.first);
    if (kept_ && task_.incoming.data) return;
    score(weights_, rows, {scaled_, features, 1}, key_columns_, features);
    map_rows(RowFunction::attention_weights, weights_, rows);
  }

  void map_rows(RowFunction function, T* x, Range rows) const {
    const kernel::RowsTask task{.function = function,
                                .queries = task_.form.causal ? task_.queries : 0,
                                .first_query = task_.form.first_query + rows.first,
                                .padding = padded(visible(rows)) - visible(rows),
                                .length = padded(visible(rows)),
                                .inputs = {x, weights_},
                                .output = x};
    kernels().rows[static_cast<std::size_t>(function)][detail::index_of(dtype_of<T>)](task, 0, rows.size());
  }

  // scores = x columns, at least where a query sees the key.
  void score(T* scores, Range rows, const Matrix& x, const Matrix& columns, std::int64_t features) const {
    const std::int64_t length = visible(rows);
    for_each_strip(rows, [&](Range some) {
      const std::int64_t row = some.first - rows.first;
      const std::int64_t width = std::min(divide_up(visible(some), 16) * 16, length);
      gemm_({some.size(), width, features, from_row(x, row), columns, scores + row * padded(length), padded(length)},
            scratch_);
    });
  }

  // result = weights x, where x has a row for each key.
  void mix(T* result, std::int64_t stride, const T* weights, Range rows, const Matrix& x, std::int64_t features) const {
    const Matrix all{weights, padded(visible(rows)), 1};
    for_each_strip(rows, [&](Range some) {
      const std::int64_t row = some.first - rows.first;
      gemm_({some.size(), features, visible(some), from_row(all, row), x, result + row * stride, stride}, scratch_);
    });
  }

  // total += transpose(weights) x, where x has a row for each query.
  void add_by_key(T* total, const T* weights, Range rows, const Matrix& x, std::int64_t features) const {
    const std::int64_t length = visible(rows);
    for_each_strip({0, length}, [&](Range keys) {
      const std::int64_t ahead = keys.first - (task_.form.first_query + rows.first);
      const std::int64_t blind = task_.form.causal ? std::max<std::int64_t>(ahead, 0) : 0;
      gemm_({.m = keys.size(),
             .n = features,
             .k = rows.size() - blind,
             .a = {weights + blind * padded(length) + keys.first, 1, padded(length)},
             .b = from_row(x, blind),
             .c = total + keys.first * features,
             .c_stride = features,
             .accumulate = true},
            scratch_);
    });
  }

  const AttentionTask& task_;
  std::int64_t block_length_;
  std::int64_t group_;  // how many query heads share one key head
  bool copies_;         // whether keys and values are packed once, instead of by each strip
  std::byte* scratch_;  // starts with the scratch memory of the matrix products
  std::size_t used_ = gemm_scratch_bytes;
  T *scaled_, *weights_, *slopes_, *incoming_copy_, *key_copy_, *value_copy_, *key_rows_copy_;
  T* kept_ = task_.notes && task_.notes->defined() ? detail::data_of<T>(*task_.notes) : nullptr;
  std::int64_t kept_by_head_ = weights_before(task_, task_.queries);
  std::int64_t key_head_ = -1;
  Matrix key_ = {}, key_columns_ = {};
  Matrix value_ = {};  // transposed in the backward pass
  void (*gemm_)(const kernel::Product&, void*) = kernels().gemm[detail::index_of(dtype_of<T>)];
  void (*copy_)(const Tile&) = kernels().copy[detail::index_of(dtype_of<T>)][detail::index_of(dtype_of<T>)];
  kernel::FlatKernel multiply_ =
      kernels().map[kernel::function_of<kernel::Multiply>.index][detail::index_of(dtype_of<T>)];
};

// In the backward pass, all the queries that share a key head add to its gradients, so they run on one thread.
template <class T>
void attend(const AttentionTask& task) {
  const bool backward = task.incoming.data != nullptr;
  if (!backward && task.notes && task.keys <= longest_kept && task.queries <= longest_kept) {
    const Shape shape{task.batch * task.heads, weights_before(task, task.queries)};
    *task.notes = detail::allocate_on_host("attention", shape, task.dtype);
  }
  const std::int64_t blocks = divide_up(task.queries, block_length(task));
  const std::int64_t items = task.batch * (backward ? task.key_heads : task.heads * blocks);
  const std::int64_t scores = task.batch * task.heads * task.queries / items * task.keys;
  const int parts = threads_for(items, scores * (4 + (task.features + task.value_features) / 12));
  const std::size_t bytes = Attender<T>::scratch_bytes(task);
  const detail::pool::Scratch scratch(bytes * static_cast<std::size_t>(parts));
  for_each_part(parts, items, [&](int part, std::int64_t first, std::int64_t last) {
    Attender<T> attender(task, scratch.data() + bytes * static_cast<std::size_t>(part));
    for (std::int64_t item = first; item < last; ++item) {
      backward ? attender.backward(item) : attender.forward(item / blocks, item % blocks);
    }
  });
}

}  // namespace

void attention(const AttentionTask& task) { (task.dtype == float32 ? attend<float> : attend<double>)(task); }

}  // namespace tapegrad::cpu
