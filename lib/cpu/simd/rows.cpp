#include <limits>

#include "cpu/simd/fold.hpp"
#include "cpu/simd/install.hpp"
#include "cpu/simd/vector_math.hpp"
#include "kernel/functors/arithmetic.hpp"

namespace tapegrad::cpu::TAPEGRAD_ISA {
namespace {

using kernel::Add;
using kernel::RowFunction;

template <class T>
void softmax(T* y, const T* x, const T* /*unused*/, std::int64_t length) {
  const Vector<T> largest = fold<kernel::Maximum>(length, -std::numeric_limits<T>::infinity(),
                                                  [&](std::int64_t at, auto n) { return load(x + at, n); });
  const Vector<T> total = fold<Add>(length, T(0), [&](std::int64_t at, auto n) {
    const Vector<T> power = exp(load(x + at, n, largest) - largest);
    power.store(y + at, n);
    return power;
  });
  for_each_vector<T>(length, [&](std::int64_t at, auto n) { (load(y + at, n) / total).store(y + at, n); });
}

template <class T>
void softmax_chain(T* result, const T* incoming, const T* y, std::int64_t length) {
  using kernel::AbsorbingMultiply;
  const Vector<T> mean = fold<Add>(length, T(0), [&](std::int64_t at, auto n) {
    return AbsorbingMultiply::of(load(incoming + at, n), load(y + at, n));
  });
  for_each_vector<T>(length, [&](std::int64_t at, auto n) {
    AbsorbingMultiply::of(load(incoming + at, n) - mean, load(y + at, n)).store(result + at, n);
  });
}

template <class T, auto MapRow>
[[gnu::flatten]] void map_rows(const kernel::RowsTask& task, std::int64_t first, std::int64_t last) {
  for (std::int64_t at = first * task.length; at < last * task.length; at += task.length) {
    MapRow(static_cast<T*>(task.output) + at, static_cast<const T*>(task.inputs[0]) + at,
           static_cast<const T*>(task.inputs[1]) + at, task.length);
  }
}

template <class T>
void install_for(KernelTable& table) {
  const auto entry = [&](RowFunction function) -> auto& {
    return table.rows[static_cast<std::size_t>(function)][column_of<T>];
  };
  entry(RowFunction::softmax) = map_rows<T, softmax<T>>;
  entry(RowFunction::softmax_chain) = map_rows<T, softmax_chain<T>>;
}

}  // namespace

[[gnu::flatten]] void install_rows(KernelTable& table) {
  install_for<float>(table);
  install_for<double>(table);
}

}  // namespace tapegrad::cpu::TAPEGRAD_ISA
