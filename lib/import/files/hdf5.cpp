#include "import/files/hdf5.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <memory>
#include <new>

#include "core/fail.hpp"
#include "import/files/hdf5_walk.hpp"
#include "import/files/stored_elements.hpp"

namespace tapegrad::importer {
namespace {

using detail::message;

// What each object, attribute and string counts for beyond its bytes.
constexpr std::uint64_t overhead = 64;

// The child may have been led astray by the file, so nothing that it says is trusted.
class Receiver {
 public:
  Receiver(ChildProcess& child, std::uint64_t limit) : child_(child), limit_(limit), left_(limit) {}

  Hdf5Objects objects() {
    Hdf5Objects all;
    Hdf5Object* last = &all[""];
    while (true) {
      switch (static_cast<Hdf5Record>(number())) {
        case Hdf5Record::object:
          last = &all[text()];
          break;
        case Hdf5Record::attribute: {
          std::vector<std::string>& strings = last->attributes[text()];
          for (std::uint64_t count = number(); count > 0; --count) strings.push_back(text());
          break;
        }
        case Hdf5Record::dataset:
          last->is_dataset = true;
          last->values = elements();
          break;
        case Hdf5Record::error:
          throw FileError(text());
        case Hdf5Record::end:
          return all;
        default:
          refuse_ending();
      }
    }
  }

 private:
  [[noreturn]] void refuse_ending() {
    throw FileError(message("it is damaged: the HDF5 library ", child_.wait(), " while reading it. Get a fresh copy."));
  }

  void fill(std::span<std::byte> destination) {
    if (!child_.read(destination)) refuse_ending();
  }

  void spend(std::uint64_t bytes) {
    if (bytes > left_) throw FileError(message("it unpacks to more than the limit of ", limit_, " bytes."));
    left_ -= bytes;
  }

  std::uint64_t number() {
    std::uint64_t value = 0;
    fill(std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  std::string text() {
    const std::uint64_t size = number();
    spend(overhead);
    spend(size);
    std::string bytes(size, '\0');
    fill(std::as_writable_bytes(std::span(bytes)));
    return bytes;
  }

  Tensor elements() {
    const auto type = static_cast<ElementType>(std::min(number(), static_cast<std::uint64_t>(ElementType::other)));
    const std::uint64_t rank = number();
    if (rank > max_rank) throw FileError(message("a dataset has ", rank, " axes, but the limit is ", max_rank, "."));
    std::vector<std::int64_t> lengths(rank);
    std::uint64_t bytes = stored_size(type);
    for (std::int64_t& length : lengths) {
      length = static_cast<std::int64_t>(number());
      if (length < 0 || __builtin_mul_overflow(bytes, length, &bytes)) spend(~std::uint64_t{0});
    }
    spend(bytes);
    if (stored_size(type) == 0) return {};
    return decode_elements(type, Shape(lengths), [&](std::span<std::byte> stored) { fill(stored); }).tensor;
  }

  ChildProcess& child_;
  std::uint64_t limit_;
  std::uint64_t left_;
};

}  // namespace

Hdf5Objects read_hdf5(std::string_view image, const Hdf5Request& request) {
  load_libhdf5();
  // A dataset is held at most three times: as a chunk, unpacked, and converted.
  const ChildProcess::Limits limits{(std::uint64_t{256} << 20) + 3 * request.limit,
                                    static_cast<unsigned>(3 + (request.limit >> 27))};
  ChildProcess child(limits, [&](const ChildProcess::Write& write) { walk_hdf5(image, request, write); });
  return Receiver(child, request.limit).objects();
}

// Only the child touches the mapping, so a file that shrinks meanwhile cannot end this process.
Hdf5Objects read_hdf5(const File& file, const Hdf5Request& request) {
  if (file.size() == 0) return read_hdf5(std::string_view(), request);
  void* start = ::mmap(nullptr, file.size(), PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
  if (start == MAP_FAILED) return read_hdf5(file.contents(file.size()), request);
  const auto unmap = [&](void* mapped) { ::munmap(mapped, file.size()); };
  const std::unique_ptr<void, decltype(unmap)> mapping(start, unmap);
  return read_hdf5(std::string_view(static_cast<const char*>(start), file.size()), request);
}

}  // namespace tapegrad::importer
