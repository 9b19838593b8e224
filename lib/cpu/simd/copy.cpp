#include "cpu/simd/install.hpp"
#include "cpu/simd/transpose.hpp"

namespace tapegrad::cpu::TAPEGRAD_ISA {
namespace {

template <class To, class From>
[[gnu::flatten]] void copy_tile(const Tile& tile) {
  const auto [to_data, from_data, rows, columns, to_row, to_column, from_row, from_column] = tile;
  auto* to = static_cast<Computed<To>*>(to_data);
  const auto* from = static_cast<const Computed<From>*>(from_data);
  if constexpr (std::same_as<To, From> && std::floating_point<To>) {
    if (to_column == 1 && from_row == 1 && from_column != 0 && from_column != 1 && rows > 1) {
      return copy_transposed(to, to_row, from, from_column, rows, columns);
    }
  }
  for (std::int64_t row = 0; row < rows; ++row, to += to_row, from += from_row) {
    if (to_column == 1 && from_column == 1) {
      for (std::int64_t i = 0; i < columns; ++i) to[i] = kernel::convert<To>(from[i]);
    } else if (to_column == 1 && from_column == 0) {
      std::fill_n(to, columns, kernel::convert<To>(*from));
    } else {
      for (std::int64_t i = 0; i < columns; ++i) to[i * to_column] = kernel::convert<To>(from[i * from_column]);
    }
  }
}

}  // namespace

[[gnu::flatten]] void install_copy(KernelTable& table) {
  detail::for_each_element_type([&]<class To>(To) {
    detail::for_each_element_type(
        [&]<class From>(From) { table.copy[column_of<To>][column_of<From>] = copy_tile<To, From>; });
  });
}

}  // namespace tapegrad::cpu::TAPEGRAD_ISA
