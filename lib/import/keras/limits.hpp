// Bounds on what a Keras file may ask for. docs/limits.md states them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tapegrad::importer::keras::limits {

/// The most bytes that may come of a file: its members, or its datasets and attributes.
constexpr std::uint64_t unpacked_bytes(std::uint64_t file_bytes) { return 64 * file_bytes + (std::uint64_t{8} << 20); }

inline constexpr std::uint64_t config_bytes = std::uint64_t{64} << 20;
inline constexpr std::size_t config_values = 4'000'000;
inline constexpr std::size_t config_depth = 128;
/// Of models and wrappers within one another.
inline constexpr std::size_t nesting = 16;
/// Of layers, and of their calls and weights once each use of a nested model is written out.
inline constexpr std::size_t layers = 200'000;

}  // namespace tapegrad::importer::keras::limits
