#include "launch/deferred/pieces.hpp"

#include <algorithm>
#include <functional>
#include <mutex>
#include <numeric>
#include <utility>

#include "core/block.hpp"
#include "core/floating_exceptions.hpp"
#include "core/process_locks.hpp"
#include "launch/copy.hpp"
#include "launch/gemm.hpp"
#include "launch/map.hpp"

namespace tapegrad::kernel {
namespace {

// Guards the partial sums that are cached in the links of all PieceLists.
std::mutex& sums_mutex() { return detail::mutex_of(detail::ProcessLock::piece_sums); }

// A fast path for a piece of one element. A loop over slices gives many of them, and planning a kernel for each would
// dominate its time. Returns whether it added the piece.
bool add_single_element(const Tensor& total, const Region& region) {
  const Tensor& value = region.values;
  if (value.size() != 1 || !total.device().is_cpu()) return false;
  const detail::MaskedExceptions masked;
  if (total.dtype() == float64) {
    const bool is_wide = value.dtype() == float64;
    detail::data_of<double>(total)[region.offset] +=
        is_wide ? *detail::data_of<double>(value) : *detail::data_of<float>(value);
  } else if (total.dtype() == float32) {
    detail::data_of<float>(total)[region.offset] += *detail::data_of<float>(value);
  }
  return is_floating(total.dtype());
}

// `piece`, re-addressed into a compact buffer that holds only the elements it touches, as `Pages::read` returns them.
// An element that it touches several times is in that buffer several times, and all its values go to the last copy.
Piece compacted(const Piece& piece) {
  if (const auto* region = std::get_if<Region>(&piece)) {
    return Region{region->values, detail::row_major_strides(region->values.shape()), 0};
  }
  Scattered scattered = std::get<Scattered>(piece);
  const Runs runs = runs_of(piece);
  Picking& picking = scattered.picking;
  detail::pool::Vector<std::size_t> order(
      std::min(runs.starts.size(), static_cast<std::size_t>(scattered.positions.size())));
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](std::size_t i) { return std::pair(runs.starts[i], i); });

  scattered.positions = detail::allocate_on_host("add", {std::ssize(order)}, int64);
  std::size_t last = order.empty() ? 0 : order[0];
  for (const std::size_t i : order) {
    if (runs.starts[i] != runs.starts[last]) last = i;
    const auto index = static_cast<std::int64_t>(last);
    detail::data_of<std::int64_t>(scattered.positions)[i] =
        picking.per_element ? index / picking.inner % picking.count : index;
  }
  picking.length = picking.count;
  return scattered;
}

}  // namespace

Piece piece_in(const Runs& runs, const Tensor& values, std::int64_t size) {
  return Scattered{contiguous("add", values), runs.elements().positions(), {1, size, values.size(), 1, true}};
}

const Tensor& values_of(const Piece& piece) {
  const auto* region = std::get_if<Region>(&piece);
  return region ? region->values : std::get<Scattered>(piece).values;
}

Runs runs_of(const Piece& piece) {
  if (const auto* region = std::get_if<Region>(&piece)) {
    return runs_of(Placement{region->values.shape(), region->strides, region->offset});
  }
  const auto& scattered = std::get<Scattered>(piece);
  return runs_of(scattered.positions, scattered.picking);
}

std::int64_t size_of(const Piece& piece) {
  const auto* factors = std::get_if<Factors>(&piece);
  return factors ? factors->left.size() + factors->right.size() : values_of(piece).size();
}

void add_piece(const Tensor& total, const Piece& piece) {
  if (const auto* factors = std::get_if<Factors>(&piece)) return add_product(total, factors->left, factors->right);
  const auto* region = std::get_if<Region>(&piece);
  if (region && add_single_element(total, *region)) return;
  const Tensor& given = values_of(piece);
  const Tensor values = given.dtype() == total.dtype() ? given : copy("add", given, total.dtype());
  if (region) return add_into(detail::make_view(total, values.shape(), region->strides, region->offset), values);
  const auto& scattered = std::get<Scattered>(piece);
  scatter_into(total, scattered.positions, values, scattered.picking, Combine::add);
}

void add_piece(Pages& total, const Runs& runs, const Piece& piece, DType dtype) {
  const Tensor sums = total.read(runs, {size_of(piece)}, dtype);
  add_piece(sums, compacted(piece));
  total.write(runs, sums);
}

struct PieceList::Link {
  Link(std::shared_ptr<const Link> before, Piece own) : previous(std::move(before)), piece(std::move(own)) {}
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;

  // Frees the chain iteratively: each link is released while its predecessor is still held, so destructors do not
  // recurse.
  ~Link() {
    while (previous.use_count() == 1) previous = std::shared_ptr(previous->previous);
  }

  std::shared_ptr<const Link> previous;
  Piece piece;
  mutable std::optional<Pages> sum;           // of the pieces up to this one
  mutable const Link* earlier_sum = nullptr;  // the last link before this one that had a sum
};

void PieceList::push_back(Piece piece) {
  last_ = std::allocate_shared<Link>(detail::pool::Allocator<Link>(), last_, std::move(piece));
}

PieceList::Pieces PieceList::pieces() const {
  Pieces all;
  for (const Link* link = last_.get(); link; link = link->previous.get()) all.push_back(&link->piece);
  std::ranges::reverse(all);
  return all;
}

PieceList::Progress PieceList::recall() const {
  const std::scoped_lock lock(sums_mutex());
  Progress progress;
  const Link* link = last_.get();
  for (; link && !link->sum; link = link->previous.get()) progress.rest.push_back(&link->piece);
  std::ranges::reverse(progress.rest);
  if (link) progress.sum = link->sum;
  return progress;
}

// The two latest sums stay cached, for a loop that reads a tensor both before and after changing it.
void PieceList::remember(const Pages& sum) const {
  const std::scoped_lock lock(sums_mutex());
  const Link* earlier = last_->previous.get();
  while (earlier && !earlier->sum) earlier = earlier->previous.get();
  if (earlier && earlier->earlier_sum) earlier->earlier_sum->sum.reset();
  last_->earlier_sum = earlier;
  last_->sum = sum;
}

}  // namespace tapegrad::kernel
