// SavedModels written node by node, for graphs that TensorFlow would not save.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include <protozero/pbf_writer.hpp>

#include <tapegrad/tapegrad.hpp>

namespace tapegrad::testing {

inline std::string field(std::uint32_t number, const std::string& bytes) {
  std::string message;
  protozero::pbf_writer(message).add_string(number, bytes);
  return message;
}

inline std::string field(std::uint32_t number, std::int64_t value) {
  std::string message;
  protozero::pbf_writer(message).add_int64(number, value);
  return message;
}

inline std::string entry(const std::string& key, const std::string& value) { return field(1, key) + field(2, value); }

inline std::string attribute(const std::string& name, const std::string& value) { return field(5, entry(name, value)); }

/// The attribute of a float32 `Const`, which repeats its last value up to `shape`.
inline std::string value_of(const std::vector<std::int64_t>& shape, const std::vector<float>& values) {
  std::string lengths;
  for (const std::int64_t length : shape) lengths += field(2, field(1, length));
  std::string proto = field(1, 1) + field(2, lengths);
  protozero::pbf_writer(proto).add_packed_float(5, values.begin(), values.end());
  return attribute("value", field(8, proto));
}

inline std::string node(const std::string& name, const std::string& op, const std::vector<std::string>& inputs = {},
                        const std::string& attributes = "") {
  std::string message = field(1, name) + field(2, op);
  for (const std::string& input : inputs) message += field(3, input);
  return message + attributes;
}

/// A function from its parameter "x" to `result`.
inline std::string function(const std::string& name, const std::vector<std::string>& nodes, const std::string& result) {
  std::string message = field(1, field(1, name) + field(2, field(1, "x")) + field(3, field(1, "y")));
  for (const std::string& item : nodes) message += field(3, item);
  return message + field(4, entry("y", result));
}

/// A model in a temporary folder. It has the float32 input "x", and an output for each node in `outputs`.
class WrittenModel {
 public:
  WrittenModel(const std::vector<std::string>& nodes, const std::vector<std::string>& outputs,
               const std::vector<std::string>& functions = {}) {
    std::string graph = field(1, node("x", "Placeholder"));
    for (const std::string& item : nodes) graph += field(1, item);
    std::string library;
    for (const std::string& item : functions) library += field(1, item);
    const auto terminal = [](const std::string& name) { return entry(name, field(1, name + ":0") + field(2, 1)); };
    std::string signature = field(1, terminal("x"));
    for (const std::string& name : outputs) signature += field(2, terminal(name));

    static int count = 0;
    folder_ = std::filesystem::temp_directory_path() /
              ("tapegrad-written-" + std::to_string(getpid()) + "-" + std::to_string(++count));
    std::filesystem::create_directory(folder_);
    write(field(2, field(2, graph + field(2, library)) + field(5, entry("serving_default", signature))));
  }
  WrittenModel(const WrittenModel&) = delete;
  WrittenModel& operator=(const WrittenModel&) = delete;
  ~WrittenModel() { std::filesystem::remove_all(folder_); }

  const std::filesystem::path& folder() const { return folder_; }
  Model load(const LoadModelOptions& options = {}) const { return load_model(folder_, options); }

  /// Replaces the graph's file.
  void write(const std::string& bytes) const { std::ofstream(folder_ / "saved_model.pb", std::ios::binary) << bytes; }

 private:
  std::filesystem::path folder_;
};

}  // namespace tapegrad::testing
