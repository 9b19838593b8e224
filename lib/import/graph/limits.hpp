// Bounds on what a model file may ask for. docs/saved-models.md and docs/onnx.md state them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tapegrad::importer::limits {

/// Protobuf's own limit on a message.
inline constexpr std::uint64_t graph_bytes = (std::uint64_t{1} << 31) - 1;
inline constexpr std::int64_t constant_elements = std::int64_t{1} << 31;
/// Of a constant that is written out from several of its elements, as a multiple of those.
inline constexpr std::size_t padding = 256;
/// That the sparse tensors of a file may leave out, beyond what `padding` allows each.
inline constexpr std::int64_t sparse_zeros = std::int64_t{1} << 26;
/// Of what tensors read from a file of external data, as a multiple of its size.
inline constexpr std::uint64_t rereading = 64;
/// Of calls, conditionals and loops within one another.
inline constexpr std::size_t nesting = 64;
/// In a file, and in a signature once its calls are inlined.
inline constexpr std::size_t nodes = 1'000'000;
inline constexpr std::size_t outputs_of_a_node = 65'536;
/// Between the nodes of a signature once its calls are inlined, counting each place for an output too.
inline constexpr std::size_t edges = 16'000'000;

}  // namespace tapegrad::importer::limits
