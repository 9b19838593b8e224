// The layout of DLPack's structs, which is fixed for all of version 1. It has names of its own, so that it cannot clash
// with a program's dlpack.h, and is declared here since the header that distributions package may be older.
#pragma once

#include <cstdint>

namespace tapegrad::dlpack {

enum class DeviceKind : std::int32_t { cpu = 1, cuda = 2, cuda_host = 3, cuda_managed = 13 };

enum class NumberKind : std::uint8_t {
  signed_integer = 0,
  unsigned_integer = 1,
  floating = 2,
  bfloat = 4,
  complex = 5,
  boolean = 6,
};

/// DLDataType.
struct ElementType {
  NumberKind kind;
  std::uint8_t bits;
  std::uint16_t lanes = 1;

  friend bool operator==(ElementType, ElementType) = default;
};

/// DLTensor.
struct Array {
  void* data;
  DeviceKind device_kind = DeviceKind::cpu;
  std::int32_t device_index;
  std::int32_t rank;
  ElementType type;
  std::int64_t* shape;
  std::int64_t* strides;  // in elements, or null for row-major order
  std::uint64_t byte_offset;
};

/// DLManagedTensor.
struct Unversioned {
  Array array;
  void* context;
  void (*deleter)(Unversioned* self);
};

inline constexpr std::uint32_t major_version = 1;
inline constexpr std::uint64_t read_only = 1;

/// DLManagedTensorVersioned. Under another major version, only what comes before `flags` may be read.
struct Versioned {
  std::uint32_t major, minor;
  void* context;
  void (*deleter)(Versioned* self);
  std::uint64_t flags;
  Array array;
};

}  // namespace tapegrad::dlpack
