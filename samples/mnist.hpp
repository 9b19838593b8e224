// Reads MNIST, or any data set of grey images in ten classes that is laid out like it.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include <tapegrad/tapegrad.hpp>

namespace mnist {

namespace tg = tapegrad;

/// Where the Debian package dataset-fashion-mnist puts its files.
inline constexpr const char* default_folder = "/usr/share/datasets/fashion-mnist";
inline constexpr int classes = 10;

struct Examples {
  tg::Tensor images;  // float32, from 0 to 1
  tg::Tensor labels;  // int64[count]
};

/// Reads `name`-`format`, which mirrors spell with a dash or a dot, and ship gzipped or not.
inline tg::Tensor read_file(const std::filesystem::path& folder, const std::string& name, const std::string& format) {
  const std::string dashed = name + '-' + format, dotted = name + '.' + format;
  for (const std::string& file : {dashed, dotted, dashed + ".gz", dotted + ".gz"}) {
    if (std::filesystem::is_regular_file(folder / file)) return tg::io::read_idx(folder / file);
  }
  throw tg::FileError(folder.string() + ": found neither " + dashed + " nor " + dotted +
                      ", with or without .gz. Name a folder of MNIST files.");
}

/// Reads the `part` "train" or "t10k", with images of the shape [count, height, width, 1].
inline Examples read_images(const std::filesystem::path& folder, const std::string& part) {
  const tg::Tensor images = read_file(folder, part + "-images", "idx3-ubyte");
  const tg::Tensor labels = read_file(folder, part + "-labels", "idx1-ubyte");
  if (images.rank() != 3 || labels.rank() != 1 || images.size() == 0 || images.shape()[0] != labels.size()) {
    throw tg::FileError(folder.string() + ": " + part + " needs some images and a label for each, but has images " +
                        to_string(images.shape()) + " and labels " + to_string(labels.shape()) + '.');
  }
  return {tg::slice(tg::cast(images, tg::float32) / 255, tg::ellipsis(), tg::newaxis()), tg::cast(labels, tg::int64)};
}

/// The same with one row of pixels for each image.
inline Examples read(const std::filesystem::path& folder, const std::string& part) {
  const Examples examples = read_images(folder, part);
  return {tg::reshape(examples.images, {examples.labels.size(), -1}), examples.labels};
}

/// The share of `examples` whose label gets the highest score from `classifier`.
inline double accuracy(const std::function<tg::Tensor(const tg::Tensor&)>& classifier, const Examples& examples) {
  double right = 0;
  for (const auto& [images, labels] : tg::Batches({examples.images, examples.labels}, 100, {.shuffle = false})) {
    right += tg::sum(tg::argmax(classifier(images), 1) == labels).item<double>();
  }
  return right / static_cast<double>(examples.labels.size());
}

}  // namespace mnist
