#include "import/files/hdf5_walk.hpp"

#include <hdf5.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include "core/fail.hpp"
#include "import/files/shared_library.hpp"
#include "import/graph/element_type.hpp"

namespace tapegrad::importer {
namespace {

using detail::message;

// The header's names for constants, such as H5T_NATIVE_FLOAT, are macros that call the library, so they cannot be used.
struct Libhdf5 {
  SharedLibrary library{TAPEGRAD_HDF5_LIBRARY, "libhdf5-dev"};
  // NOLINTBEGIN(readability-identifier-naming)
  TAPEGRAD_SYMBOL(H5Aget_space)
  TAPEGRAD_SYMBOL(H5Aget_type)
  TAPEGRAD_SYMBOL(H5Aiterate2)
  TAPEGRAD_SYMBOL(H5Aopen)
  TAPEGRAD_SYMBOL(H5Aread)
  TAPEGRAD_SYMBOL(H5Dget_create_plist)
  TAPEGRAD_SYMBOL(H5Dget_space)
  TAPEGRAD_SYMBOL(H5Dget_storage_size)
  TAPEGRAD_SYMBOL(H5Dget_type)
  TAPEGRAD_SYMBOL(H5Dread)
  TAPEGRAD_SYMBOL(H5Eset_auto2)
  TAPEGRAD_SYMBOL(H5Ewalk2)
  TAPEGRAD_SYMBOL(H5Fopen)
  TAPEGRAD_SYMBOL(H5Idec_ref)
  TAPEGRAD_SYMBOL(H5Iget_type)
  TAPEGRAD_SYMBOL(H5Literate)
  TAPEGRAD_SYMBOL(H5Oopen)
  TAPEGRAD_SYMBOL(H5PLset_loading_state)
  TAPEGRAD_SYMBOL(H5P_CLS_FILE_ACCESS_ID_g)
  TAPEGRAD_SYMBOL(H5Pcreate)
  TAPEGRAD_SYMBOL(H5Pget_external_count)
  TAPEGRAD_SYMBOL(H5Pget_filter2)
  TAPEGRAD_SYMBOL(H5Pget_layout)
  TAPEGRAD_SYMBOL(H5Pget_nfilters)
  TAPEGRAD_SYMBOL(H5Pset_fapl_core)
  TAPEGRAD_SYMBOL(H5Pset_file_image)
  TAPEGRAD_SYMBOL(H5Pset_file_image_callbacks)
  TAPEGRAD_SYMBOL(H5Sget_simple_extent_dims)
  TAPEGRAD_SYMBOL(H5Sget_simple_extent_npoints)
  TAPEGRAD_SYMBOL(H5T_NATIVE_DOUBLE_g)
  TAPEGRAD_SYMBOL(H5T_NATIVE_FLOAT_g)
  TAPEGRAD_SYMBOL(H5T_NATIVE_INT32_g)
  TAPEGRAD_SYMBOL(H5T_NATIVE_INT64_g)
  TAPEGRAD_SYMBOL(H5Tget_class)
  TAPEGRAD_SYMBOL(H5Tget_sign)
  TAPEGRAD_SYMBOL(H5Tget_size)
  TAPEGRAD_SYMBOL(H5Tis_variable_str)
  TAPEGRAD_SYMBOL(H5open)
  // NOLINTEND(readability-identifier-naming)
};

const Libhdf5& h5() {
  static const Libhdf5 loaded;
  return loaded;
}

// The library's own words for the innermost cause.
[[noreturn]] void refuse_damaged() {
  std::string cause = "no cause is given";
  const auto note = [](unsigned place, const H5E_error2_t* error, void* text) -> herr_t {
    if (place == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  h5().H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note, &cause);
  throw FileError(message("it is truncated or damaged. The HDF5 library says: ", cause, ". Get a fresh copy."));
}

template <class Result>
Result checked(Result result) {
  if (result < 0) refuse_damaged();
  return result;
}

class Handle {
 public:
  explicit Handle(hid_t id) : id_(checked(id)) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { h5().H5Idec_ref(id_); }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

// The callbacks keep the library from copying the image.
hid_t open_image(std::string_view image) {
  void* start = const_cast<char*>(image.data());
  H5FD_file_image_callbacks_t in_place = {};
  in_place.image_malloc = [](std::size_t, H5FD_file_image_op_t, void* bytes) { return bytes; };
  in_place.image_memcpy = [](void* to, const void*, std::size_t, H5FD_file_image_op_t, void*) { return to; };
  in_place.image_realloc = [](void*, std::size_t, H5FD_file_image_op_t, void*) -> void* { return nullptr; };
  in_place.image_free = [](void*, H5FD_file_image_op_t, void*) -> herr_t { return 0; };
  in_place.udata_copy = [](void* bytes) { return bytes; };
  in_place.udata_free = [](void*) -> herr_t { return 0; };
  in_place.udata = start;
  const Handle access(h5().H5Pcreate(*h5().H5P_CLS_FILE_ACCESS_ID_g));
  checked(h5().H5Pset_fapl_core(access, 1, false));
  checked(h5().H5Pset_file_image_callbacks(access, &in_place));
  checked(h5().H5Pset_file_image(access, start, image.size()));
  constexpr unsigned read_only = 0;
  // An image needs a name that no file has.
  return checked(h5().H5Fopen("/dev/null/image", read_only, access));
}

[[noreturn]] void refuse_outside(const std::string& path, std::string_view what) {
  throw FileError(message("\"", path, "\" ", what, ", but nothing outside the file is ever read. Keras writes no such ",
                          "file, so do not trust this one."));
}

void check_storage(hid_t dataset, const std::string& path) {
  const Handle creation(h5().H5Dget_create_plist(dataset));
  if (checked(h5().H5Pget_layout(creation)) == H5D_VIRTUAL) refuse_outside(path, "is a virtual dataset");
  if (checked(h5().H5Pget_external_count(creation)) > 0) refuse_outside(path, "has external storage");
  const auto count = static_cast<unsigned>(checked(h5().H5Pget_nfilters(creation)));
  for (unsigned place = 0; place < count; ++place) {
    const H5Z_filter_t filter =
        checked(h5().H5Pget_filter2(creation, place, nullptr, nullptr, nullptr, 0, nullptr, nullptr));
    if (filter == H5Z_FILTER_DEFLATE || filter == H5Z_FILTER_SHUFFLE || filter == H5Z_FILTER_FLETCHER32) continue;
    throw FileError(message("\"", path, "\" needs the HDF5 filter ", filter, ", but only gzip, shuffle and Fletcher32 ",
                            "are run. Remove it with `h5repack -f NONE`."));
  }
}

// What a dataset is sent as, and the library's name for that.
std::pair<ElementType, hid_t> type_to_send(hid_t stored) {
  const std::size_t size = h5().H5Tget_size(stored);
  const H5T_class_t kind = checked(h5().H5Tget_class(stored));
  if (kind == H5T_FLOAT && size <= 4) return {ElementType::float32, *h5().H5T_NATIVE_FLOAT_g};
  if (kind == H5T_FLOAT) return {ElementType::float64, *h5().H5T_NATIVE_DOUBLE_g};
  if (kind == H5T_INTEGER && (size < 4 || (size == 4 && h5().H5Tget_sign(stored) == H5T_SGN_2))) {
    return {ElementType::int32, *h5().H5T_NATIVE_INT32_g};
  }
  if (kind == H5T_INTEGER) return {ElementType::int64, *h5().H5T_NATIVE_INT64_g};
  // These are how h5py stores NumPy's bool and Keras's bfloat16.
  if (kind == H5T_ENUM && size == 1) return {ElementType::boolean, stored};
  return {kind == H5T_OPAQUE && size == 2 ? ElementType::bfloat16 : ElementType::other, stored};
}

class Walk {
 public:
  Walk(const Hdf5Request& request, const ChildProcess::Write& write) : request_(request), write_(write) {}

  void send_object(hid_t object, const std::string& path, std::size_t depth) {
    send_attributes(object);
    const H5I_type_t kind = h5().H5Iget_type(object);
    if (kind == H5I_DATASET) send_dataset(object, path);
    if (kind != H5I_GROUP) return;
    if (depth >= hdf5_depth) {
      throw FileError(message("its groups form a cycle, or are nested past the limit of ", hdf5_depth, " levels."));
    }
    using Links = std::vector<std::pair<std::string, H5L_type_t>>;
    Links links;
    const auto note = [](hid_t, const char* name, const H5L_info_t* link, void* list) -> herr_t {
      static_cast<Links*>(list)->emplace_back(name, link->type);
      return 0;
    };
    checked(h5().H5Literate(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, note, &links));
    for (const auto& [name, type] : links) {
      const std::string inner = path.empty() ? name : message(path, "/", name);
      if (type != H5L_TYPE_HARD && type != H5L_TYPE_SOFT) refuse_outside(inner, "is an external link");
      send(Hdf5Record::object);
      send_text(inner);
      if (!request_.wants(inner)) continue;
      // The path of a soft link, or a name with a slash, could pass through an external link.
      if (type == H5L_TYPE_SOFT || name.find('/') != std::string::npos) {
        throw FileError(message("\"", inner, "\" is a soft link, which is never followed. Keras writes none."));
      }
      send_object(Handle(h5().H5Oopen(object, name.c_str(), H5P_DEFAULT)), inner, depth + 1);
    }
  }

  void send(auto value) {
    const auto number = static_cast<std::uint64_t>(value);
    hold(std::as_bytes(std::span(&number, 1)));
  }

  void send_text(std::string_view text) {
    send(text.size());
    hold(std::as_bytes(std::span(text)));
  }

  void flush() {
    write_(held_);
    held_.clear();
  }

 private:
  void hold(std::span<const std::byte> bytes) {
    constexpr std::size_t most_held = 65'536;
    if (held_.size() + bytes.size() > most_held) flush();
    if (bytes.size() > most_held) return write_(bytes);
    held_.insert(held_.end(), bytes.begin(), bytes.end());
  }

  std::size_t bytes_of(hid_t space, std::size_t element_size) const {
    const auto count = static_cast<std::uint64_t>(checked(h5().H5Sget_simple_extent_npoints(space)));
    if (element_size != 0 && count > request_.limit / element_size) {
      throw FileError(message("it unpacks to more than the limit of ", request_.limit, " bytes."));
    }
    return count * element_size;
  }

  void send_attributes(hid_t object) {
    std::vector<std::string> names;
    const auto note = [](hid_t, const char* name, const H5A_info_t*, void* list) -> herr_t {
      static_cast<std::vector<std::string>*>(list)->emplace_back(name);
      return 0;
    };
    checked(h5().H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, note, &names));
    for (const std::string& name : names) {
      const Handle attribute(h5().H5Aopen(object, name.c_str(), H5P_DEFAULT));
      const Handle type(h5().H5Aget_type(attribute));
      if (h5().H5Tget_class(type) != H5T_STRING) continue;
      const bool is_variable = checked(h5().H5Tis_variable_str(type)) > 0;
      const std::size_t width = is_variable ? sizeof(char*) : std::max<std::size_t>(h5().H5Tget_size(type), 1);
      std::vector<char> bytes(bytes_of(Handle(h5().H5Aget_space(attribute)), width));
      if (!bytes.empty()) checked(h5().H5Aread(attribute, type, bytes.data()));
      send(Hdf5Record::attribute);
      send_text(name);
      send(bytes.size() / width);
      // The strings of variable length are freed by the end of the process.
      for (std::size_t at = 0; at < bytes.size(); at += width) {
        const char* start = &bytes[at];
        if (is_variable) std::memcpy(static_cast<void*>(&start), start, sizeof start);
        send_text({start, start == nullptr ? 0 : is_variable ? std::strlen(start) : ::strnlen(start, width)});
      }
    }
  }

  void send_dataset(hid_t dataset, const std::string& path) {
    check_storage(dataset, path);
    const Handle stored_type(h5().H5Dget_type(dataset));
    const Handle space(h5().H5Dget_space(dataset));
    std::array<hsize_t, H5S_MAX_RANK> lengths{};
    const int rank = checked(h5().H5Sget_simple_extent_dims(space, lengths.data(), nullptr));
    auto [type, type_in_memory] = type_to_send(stored_type);
    if (rank == 0 && bytes_of(space, 1) == 0) type = ElementType::other;  // it has no shape at all
    const std::size_t size = bytes_of(space, stored_size(type));
    // The library would give zeros.
    if (size > 0 && h5().H5Dget_storage_size(dataset) == 0) {
      throw FileError(message("it is incomplete: the elements of \"", path, "\" were never written. Save it again."));
    }
    std::vector<std::byte> elements(size);
    if (size > 0) checked(h5().H5Dread(dataset, type_in_memory, H5S_ALL, H5S_ALL, H5P_DEFAULT, elements.data()));
    send(Hdf5Record::dataset);
    send(type);
    send(rank);
    for (const hsize_t length : std::span(lengths).first(static_cast<std::size_t>(rank))) send(length);
    hold(elements);
  }

  const Hdf5Request& request_;
  const ChildProcess::Write& write_;
  std::vector<std::byte> held_;
};

}  // namespace

void load_libhdf5() { h5(); }

void walk_hdf5(std::string_view image, const Hdf5Request& request, const ChildProcess::Write& write) {
  Walk walk(request, write);
  try {
    checked(h5().H5open());
    checked(h5().H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr));
    checked(h5().H5PLset_loading_state(0));
    if (image.empty()) throw FileError("it is empty. Get a fresh copy.");
    walk.send_object(Handle(h5().H5Oopen(open_image(image), "/", H5P_DEFAULT)), "", 0);
    walk.send(Hdf5Record::end);
  } catch (const FileError& error) {
    walk.send(Hdf5Record::error);
    walk.send_text(error.what());
  }
  walk.flush();
}

}  // namespace tapegrad::importer
