// The emulator's table: the library's own, behind checks that all the memory which a task names is live on its GPU.
#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "cuda/backend.hpp"
#include "device/convolution.hpp"
#include "device/gather.hpp"
#include "device/loop.hpp"
#include "device/pooling.hpp"
#include "device/scan.hpp"
#include "device/tasks.hpp"
#include "machine.hpp"
#include "memory.hpp"

namespace tapegrad::emulator {
namespace {

using namespace kernel;
using cuda::table;

/// The offsets of the first and last elements in memory of a strided array.
struct Reach {
  std::int64_t least = 0, most = 0;

  void add_axis(std::int64_t length, std::int64_t stride) { (stride < 0 ? least : most) += (length - 1) * stride; }
};

/// Checks the arrays of one task before it runs, and the margins of those that it writes afterwards.
class Arrays {
 public:
  explicit Arrays(const char* family) : family_(family) {}
  Arrays(const Arrays&) = delete;
  Arrays& operator=(const Arrays&) = delete;
  ~Arrays() {
    for (const void* data : written_) require_intact_margins(family_, data);
  }

  void reads(const char* name, const void* data, DType dtype, std::int64_t count) const {
    if (count == 0) return;
    const std::string what = std::string(family_) + ": " + name;
    if (reinterpret_cast<std::uintptr_t>(data) % item_size(dtype) != 0) stop(what + " is not aligned");
    require_live_memory(what, data, static_cast<std::size_t>(count) * item_size(dtype));
  }

  void reads(const char* name, const void* data, DType dtype, Reach reach) const {
    const auto* first = static_cast<const std::byte*>(data) + reach.least * static_cast<std::int64_t>(item_size(dtype));
    reads(name, first, dtype, reach.most - reach.least + 1);
  }

  void writes(const char* name, const void* data, DType dtype, auto extent) {
    reads(name, data, dtype, extent);
    written_.push_back(data);
  }

 private:
  const char* family_;
  std::vector<const void*> written_;
};

void declare(Arrays& arrays, const Loop& loop) {
  for (std::size_t i = 0; i < loop.operand_count; ++i) {
    const Loop::Operand& operand = loop.operands[i];
    Reach reach;
    std::size_t axis = 0;
    for (const std::int64_t length : loop.shape) reach.add_axis(length, operand.strides[axis++]);
    if (i == 0) {
      arrays.writes("the output", operand.data, operand.dtype, reach);
    } else {
      arrays.reads("an input", operand.data, operand.dtype, reach);
    }
  }
}

void declare(Arrays& arrays, const ReduceTask& task) {
  const bool gives_places = task.reduction == Reduction::argmax || task.reduction == Reduction::argmin;
  arrays.reads("the input", task.input, task.dtype, task.outer * task.length * task.inner);
  arrays.writes("the output", task.output, gives_places ? int64 : task.dtype, task.outer * task.inner);
}

void declare(Arrays& arrays, const GemmTask& task) {
  const Product& product = task.first;
  const auto reads = [&](const char* name, Matrix matrix, std::int64_t rows, std::int64_t columns,
                         const std::int64_t* offsets) {
    if (rows == 0 || columns == 0) return;
    Reach reach;
    if (offsets) {
      reach = {*std::min_element(offsets, offsets + task.batch), *std::max_element(offsets, offsets + task.batch)};
    }
    reach.add_axis(rows, matrix.row_stride);
    reach.add_axis(columns, matrix.column_stride);
    arrays.reads(name, matrix.data, task.dtype, reach);
  };
  reads("a", product.a, product.m, product.k, task.a_offsets);
  reads("b", product.b, product.k, product.n, task.b_offsets);
  if (product.bias) arrays.reads("the bias", product.bias, task.dtype, product.n);
  arrays.writes("c", product.c, task.dtype, (task.batch * product.m - 1) * product.c_stride + product.n);
}

void declare(Arrays& arrays, const RowsTask& task) {
  using enum RowFunction;
  const auto is = [&](auto... functions) { return ((task.function == functions) || ...); };
  const std::int64_t size = task.rows * task.length;
  const bool is_norm = is(layer_norm, layer_norm_backward, rms_norm, rms_norm_backward);
  const bool has_labels = is(sparse_softmax_cross_entropy, sparse_softmax_cross_entropy_backward);
  const bool is_loss = is(softmax_cross_entropy, sparse_softmax_cross_entropy);

  arrays.reads("the first input", task.inputs[0], task.dtype, size);
  if (task.inputs[1]) {
    arrays.reads("the second input", task.inputs[1], has_labels ? int64 : task.dtype,
                 has_labels ? task.rows : (is_norm ? task.length : size));
  }
  if (task.inputs[2]) {
    arrays.reads("the third input", task.inputs[2], task.dtype,
                 is(layer_norm) ? task.length : (is_norm ? size : task.rows));
  }
  arrays.writes("the output", task.output, task.dtype, is_loss ? task.rows : size);
  const std::int64_t partial_rows = (task.rows + rows_per_partial_sum - 1) / rows_per_partial_sum;
  for (const void* sums : task.partial_sums) {
    if (sums) arrays.writes("a partial sum", sums, task.dtype, partial_rows * task.length);
  }
}

void declare(Arrays& arrays, const RandomTask& task) {
  arrays.writes("the output", task.output, task.dtype, task.count);
}

void declare(Arrays& arrays, std::span<const UpdateTask> tasks) {
  for (const UpdateTask& task : tasks) {
    if (task.count == 0) continue;
    arrays.reads("a gradient", task.gradient, task.dtype, task.count);
    for (const void* source : task.sources) {
      if (source) arrays.reads("a source", source, task.dtype, task.count);
    }
    for (const void* destination : task.destinations) {
      if (destination) arrays.writes("a destination", destination, task.dtype, task.count);
    }
  }
}

std::int64_t position_count(const Picking& picking) { return picking.per_element ? picking.size() : picking.count; }
std::int64_t table_size(const Picking& picking) { return picking.outer * picking.length * picking.inner; }

void declare(Arrays& arrays, const GatherTask& task) {
  arrays.reads("the array of positions", task.positions, int64, position_count(task.picking));
  arrays.reads("the table", task.table, task.dtype, table_size(task.picking));
  arrays.writes("the array of values", task.values, task.dtype, task.picking.size());
}

void declare(Arrays& arrays, const ScatterTask& task) {
  arrays.reads("the array of positions", task.positions, int64, position_count(task.picking));
  arrays.reads("the array of values", task.values, task.dtype, task.picking.size());
  arrays.writes("the table", task.table, task.dtype, table_size(task.picking));
}

void declare(Arrays& arrays, const ScanTask& task) {
  const std::int64_t size = task.outer * task.length * task.inner;
  arrays.reads("the input", task.input, task.dtype, size);
  if (task.scan == Scan::recurrence) arrays.reads("the array of factors", task.factors, task.dtype, size);
  arrays.writes("the output", task.output, task.dtype, size);
}

void declare(Arrays& arrays, const ConvolutionTask& task) {
  const Convolution& sizes = task.sizes;
  const std::int64_t input = sizes.windows.inputs() * sizes.in, output = sizes.windows.outputs() * sizes.out;
  const std::int64_t weights = sizes.windows.taps() * sizes.in / sizes.groups * sizes.out;
  const bool by_input = task.pass == ConvolutionPass::by_input, by_kernel = task.pass == ConvolutionPass::by_kernel;
  arrays.reads("the first operand", task.first, task.dtype, by_input ? output : input);
  arrays.reads("the second operand", task.second, task.dtype, by_kernel ? output : weights);
  arrays.writes("the result", task.result, task.dtype, by_input ? input : (by_kernel ? weights : output));
}

void declare(Arrays& arrays, const PoolingTask& task) {
  const std::int64_t pixels = task.windows.inputs() * task.channels, windows = task.windows.outputs() * task.channels;
  const bool goes_back = is_transpose(task.kind);
  arrays.reads("the source", task.source, task.dtype, goes_back ? windows : pixels);
  if (task.kind == Pooling::max_backward) arrays.reads("what was pooled", task.pooled, task.dtype, pixels);
  if (task.kind == Pooling::pick || task.kind == Pooling::pick_transpose) {
    arrays.reads("the array of choices", task.choices, int32, windows);
  }
  if (task.kind == Pooling::choose) {
    arrays.writes("the array of choices", task.choices, int32, windows);
  } else {
    arrays.writes("the result", task.result, task.dtype, goes_back ? pixels : windows);
  }
}

void declare(Arrays& arrays, const PositionsTask& task) {
  if (task.count == 0) return;
  arrays.reads("the array of indices", task.indices, int64, task.count);
  arrays.writes("the array of positions", task.positions, int64, task.count);
}

void run_checked(const char* family, auto driver, const auto& task) {
  Arrays arrays(family);
  declare(arrays, task);
  driver(task);
}

Gpu checked_table() {
  Gpu gpu = table;
  gpu.allocate = [](std::size_t bytes) {
    void* memory = table.allocate(bytes);
    if (memory) lend(memory, bytes);
    return memory;
  };
  gpu.release = [](void* memory, std::size_t bytes, int index) noexcept {
    take_back(memory, bytes, index);
    table.release(memory, bytes, index);
  };
  gpu.upload = [](void* to, const void* from_host, std::size_t bytes) {
    if (bytes > 0) require_live_memory("upload: the destination", to, bytes);
    table.upload(to, from_host, bytes);
  };
  gpu.download = [](void* to_host, const void* from, std::size_t bytes) {
    if (bytes > 0) require_live_memory("download: the source", from, bytes);
    table.download(to_host, from, bytes);
  };
  gpu.check_positions = [](const PositionsTask& task) { run_checked("check_positions", table.check_positions, task); };

  Backend& kernels = gpu.kernels;
  kernels.map = [](const Function& function, const Loop& loop) {
    run_checked("map", [&](const Loop& checked) { table.kernels.map(function, checked); }, loop);
  };
  kernels.copy = [](const Loop& loop) { run_checked("copy", table.kernels.copy, loop); };
  kernels.reduce = [](const ReduceTask& task) { run_checked("reduce", table.kernels.reduce, task); };
  kernels.gemm = [](const GemmTask& task) { run_checked("gemm", table.kernels.gemm, task); };
  kernels.rows = [](const RowsTask& task) { run_checked("rows", table.kernels.rows, task); };
  kernels.random = [](const RandomTask& task) { run_checked("random", table.kernels.random, task); };
  kernels.update = [](std::span<const UpdateTask> tasks) { run_checked("update", table.kernels.update, tasks); };
  kernels.gather = [](const GatherTask& task) { run_checked("gather", table.kernels.gather, task); };
  kernels.scatter = [](const ScatterTask& task) { run_checked("scatter", table.kernels.scatter, task); };
  kernels.scan = [](const ScanTask& task) { run_checked("scan", table.kernels.scan, task); };
  kernels.convolution = [](const ConvolutionTask& task) {
    run_checked("convolution", table.kernels.convolution, task);
  };
  kernels.pooling = [](const PoolingTask& task) { run_checked("pooling", table.kernels.pooling, task); };
  return gpu;
}

}  // namespace
}  // namespace tapegrad::emulator

extern "C" [[gnu::visibility("default")]] const tapegrad::kernel::Gpu* tapegrad_cuda_backend(int interface_version) {
  static const tapegrad::kernel::Gpu checked = tapegrad::emulator::checked_table();
  return interface_version == tapegrad::kernel::gpu_interface_version ? &checked : nullptr;
}
