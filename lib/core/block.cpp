#include "core/block.hpp"

#include <atomic>
#include <utility>

#include "core/batched.hpp"
#include "core/exporting.hpp"
#include "core/memory_errors.hpp"

namespace tapegrad::detail {
namespace {

struct External {
  std::shared_ptr<const void> owner;
  bool writable;
};

template <class T>
T& trailer(Block& block) {
  return *reinterpret_cast<T*>(&block + 1);
}

std::size_t bytes_of(const Block& block) { return static_cast<std::size_t>(block.size) * item_size(block.dtype); }

// A view points straight to the block that holds the memory, so that no chain of views builds up.
Tensor attach(Block* view, const Tensor& base, std::int64_t offset) {
  Block& viewed = block_of(base);
  view->base = viewed.storage == Storage::view ? viewed.base : &viewed;
  retain(view->base);
  view->data = static_cast<std::byte*>(viewed.data) + offset * static_cast<std::int64_t>(item_size(view->dtype));
  return TensorAccess::adopt(view);
}

Tensor view_as(DType dtype, const Tensor& base, const Shape& shape, const Strides& strides, std::int64_t offset) {
  const Tensor& viewed = written_out(base);
  const bool contiguous = is_row_major(shape, strides);
  const std::int64_t size = size_of(shape);
  Block* view = new_block(contiguous ? 0 : sizeof(Strides), Storage::view, shape, size, dtype, base.device());
  view->contiguous = contiguous;
  if (!contiguous) new (view + 1) Strides(strides);
  return attach(view, viewed, size == 0 ? 0 : offset);
}

template <class Trailer>
void destroy_with(Block* block) {
  std::destroy_at(&trailer<Trailer>(*block));
  pool::release(block, sizeof(Block) + sizeof(Trailer));
}

[[gnu::noinline]] void destroy_with_memory(Block* block) noexcept {
  if (block->storage == Storage::view) {
    Block* base = block->base;
    pool::release(block, sizeof(Block) + (block->contiguous ? 0 : sizeof(Strides)));
    release(base);
  } else if (block->storage == Storage::pooled) {
    pool::release(block->data, bytes_of(*block));
    pool::release(block, sizeof(Block));
  } else if (block->storage == Storage::external) {
    destroy_with<External>(block);
  } else {
    destroy_with<std::shared_ptr<Deferred>>(block);
  }
}

}  // namespace

[[gnu::tls_model("initial-exec")]] constinit thread_local std::uint64_t next_id = 0;

std::uint64_t claim_id_range() {
  static std::atomic<std::uint64_t> unclaimed = id_range;
  return unclaimed.fetch_add(id_range, std::memory_order_relaxed);
}

void destroy(Block* block) noexcept {
  if (block->storage != Storage::embedded) return destroy_with_memory(block);
  pool::release(block, sizeof(Block) + bytes_of(*block));
}

Tensor allocate_on_host(std::string_view op, const Shape& shape, DType dtype) {
  const std::int64_t size = checked_size(op, shape);
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(static_cast<std::size_t>(size), item_size(dtype), &bytes)) {
    fail<MemoryError>(op, "cannot allocate ", dtype, shape, ": its size in bytes overflows a 64-bit count.");
  }
  const bool embedded = bytes <= embedded_bytes;
  Tensor tensor = TensorAccess::adopt(
      new_block(embedded ? bytes : 0, Storage::embedded, shape, embedded ? size : 0, dtype, Device::cpu()));
  if (embedded) return tensor;

  Block& block = block_of(tensor);
  try {
    block.data = pool::allocate(bytes);
  } catch (const MemoryError& error) {
    const std::string_view cause = error.what();
    fail_for_memory(op, "cannot allocate ", dtype, shape, cause.substr(cause.find(':')));
  }
  block.storage = Storage::pooled;
  block.size = size;
  return tensor;
}

Tensor borrow(const void* data, const Shape& shape, DType dtype, Device device, std::shared_ptr<const void> owner,
              bool writable) {
  Block* block = new_block(sizeof(External), Storage::external, shape, size_of(shape), dtype, device);
  new (block + 1) External{std::move(owner), writable};
  block->data = const_cast<void*>(data);
  return TensorAccess::adopt(block);
}

Tensor defer(std::shared_ptr<Deferred> recipe, const Shape& shape, DType dtype, Device device) {
  Block* block = new_block(sizeof(recipe), Storage::deferred, shape, size_of(shape), dtype, device);
  new (block + 1) std::shared_ptr<Deferred>(std::move(recipe));
  block->data = nullptr;
  block->contiguous = false;  // which keeps it off every fast path
  return TensorAccess::adopt(block);
}

Strides strides_of(const Tensor& tensor) {
  return is_contiguous(tensor) ? row_major_strides(tensor.shape()) : trailer<Strides>(block_of(tensor));
}

Tensor make_view(const Tensor& base, const Shape& shape, const Strides& strides, std::int64_t offset) {
  return view_as(base.dtype(), base, shape, strides, offset);
}

Tensor make_view_of_parts(const Tensor& base, const Shape& shape, const Strides& strides, std::int64_t offset) {
  return view_as(part_dtype(base.dtype()), base, shape, strides, offset);
}

Tensor Deferred::view(const Shape& shape, const Strides& strides, std::int64_t offset) const {
  return make_view(dense(), shape, strides, offset);
}

Tensor make_contiguous_view(const Tensor& base, const Shape& shape) {
  const Tensor& viewed = written_out(base);
  return attach(new_block(0, Storage::view, shape, base.size(), base.dtype(), base.device()), viewed, 0);
}

Tensor alias(const Tensor& tensor) {
  if (const Batched* batched = batched_of(tensor))
    return make_batched(alias(batched->physical), batched->level, tensor.shape());
  const auto* recipe = recipe_of(tensor);
  Tensor same = block_of(tensor).contiguous ? make_contiguous_view(tensor, tensor.shape())
                : recipe                    ? defer(*recipe, tensor.shape(), tensor.dtype(), tensor.device())
                                            : make_view(tensor, tensor.shape(), strides_of(tensor));
  if (export_listener) export_listener->copied(tensor, same);
  return same;
}

bool is_borrowed(const Tensor& tensor) {
  Block& holder = memory_of(tensor);
  return holder.storage == Storage::external && !trailer<External>(holder).writable;
}

bool is_sole_owner(const Tensor& tensor, std::int64_t handles) {
  const Block& block = block_of(tensor);
  if (!block.contiguous || block.references.load(std::memory_order_acquire) != handles) return false;
  if (block.storage == Storage::view && block.base->references.load(std::memory_order_acquire) != 1) return false;
  return !is_borrowed(tensor);
}

}  // namespace tapegrad::detail
