// Reading an HDF5 file. libhdf5 may crash or hang on a damaged one, and is not safe on several threads, so it runs in a
// child process, which sends back what it finds.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <tapegrad/core/tensor.hpp>

#include "import/files/folder.hpp"

namespace tapegrad::importer {

struct Hdf5Object {
  /// Its attributes that hold text. One string is a list of one.
  std::map<std::string, std::vector<std::string>, std::less<>> attributes;
  bool is_dataset = false;
  /// A dataset's elements, on the default device, if they are numbers.
  Tensor values;
};

/// Groups and datasets by their paths, such as "layers/dense/vars/0". The root's is empty.
struct Hdf5Objects : std::map<std::string, Hdf5Object, std::less<>> {};

struct Hdf5Request {
  /// Whether to read the object at a path. One that is not wanted is listed as an empty group.
  std::function<bool(std::string_view path)> wants;
  /// The most bytes that may come of the file.
  std::uint64_t limit;
};

/// Every fault is a `FileError`, to which the caller adds the path. So is all that would lead outside the file: an
/// external link, external or virtual storage, and a filter that is a plugin.
Hdf5Objects read_hdf5(std::string_view image, const Hdf5Request& request);
Hdf5Objects read_hdf5(const File& file, const Hdf5Request& request);

}  // namespace tapegrad::importer
