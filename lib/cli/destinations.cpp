#include "cli/destinations.hpp"

#include <mutex>

#include "cli/interruption.hpp"

namespace tapegrad::cli {
namespace {

// A signal must not find a file's writer at work. A stream has nothing to clean up, and may block for ever.
std::unique_lock<std::recursive_mutex> postpone_signals_unless(bool is_stream) {
  return is_stream ? std::unique_lock<std::recursive_mutex>() : postpone_signals();
}

}  // namespace

Destinations::Destinations(const std::vector<Result>& results) : Destinations() {
  destinations_.resize(results.size());
  for (std::size_t i = 0; i < results.size(); ++i) destinations_[i].is_stream = is_stream(results[i].path);
  set_clean_up([this] { discard_files(); });
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Path& path = results[i].path;
    const auto postponed = postpone_signals_unless(destinations_[i].is_stream);
    destinations_[i].writer = format_of(path) == Format::csv ? Writer(io::CsvWriter(path)) : io::NpyWriter(path);
  }
}

Destinations::~Destinations() {
  discard_files();
  set_clean_up(nullptr);
}

template <class Use>
void Destinations::with_writer(Destination& destination, Use use) {
  const auto postponed = postpone_signals_unless(destination.is_stream);
  std::visit(use, *destination.writer);
}

void Destinations::append(const std::vector<Tensor>& batches) {
  for (std::size_t i = 0; i < batches.size(); ++i) {
    with_writer(destinations_[i], [&](auto& writer) { writer.append(batches[i]); });
  }
}

void Destinations::commit() {
  for (Destination& destination : destinations_) with_writer(destination, [](auto& writer) { writer.finish(); });
  const auto postponed = postpone_signals();
  for (Destination& destination : destinations_) with_writer(destination, [](auto& writer) { writer.commit(); });
}

void Destinations::discard_files() {
  const auto postponed = postpone_signals();
  for (Destination& destination : destinations_) {
    if (!destination.is_stream) destination.writer.reset();
  }
}

}  // namespace tapegrad::cli
