// Takes the place of this folder in a build with -Dimporters=false. A program that loads a model still links, and
// load_model tells it what is missing. Without a model, it can reach none of the members below.
#include <tapegrad/import/model.hpp>

#include "core/fail.hpp"

namespace tapegrad {
namespace {

[[noreturn]] void refuse(std::string_view function) {
  detail::fail<UnsupportedError>(function, "this tapegrad was built without its importers. Build it with ",
                                 "-Dimporters=true.");
}

using Names = std::vector<std::string>;
using NamedTensors = std::map<std::string, Tensor>;

}  // namespace

Model load_model(const std::filesystem::path& /*path*/, const LoadModelOptions& /*options*/) { refuse("load_model"); }

Names supported_tensorflow_ops() { return {}; }
Names supported_onnx_ops() { return {}; }

struct detail::ModelState {};

Model::Model(detail::ModelState) { refuse("Model"); }
Tensor Model::only_output(std::span<const Tensor>) const { refuse("Model"); }
std::vector<Tensor> Model::call(const std::vector<Tensor>&) const { refuse("Model"); }
void Model::call(std::span<const Tensor>, std::span<Tensor>) const { refuse("Model"); }
NamedTensors Model::run(const NamedTensors&, const Names&) const { refuse("Model"); }
const std::vector<TensorSpec>& Model::inputs() const { refuse("Model"); }
const std::vector<TensorSpec>& Model::outputs() const { refuse("Model"); }
Names Model::signatures() const { refuse("Model"); }
Model Model::signature(std::string_view) const { refuse("Model"); }
Model Model::select(const ModelSelection&) const { refuse("Model"); }
std::vector<Variable> Model::variables() const { refuse("Model"); }
std::vector<Variable> Model::trainable_variables() const { refuse("Model"); }
Variable Model::variable(std::string_view) const { refuse("Model"); }
bool Model::is_stateful() const { refuse("Model"); }
bool Model::has_independent_rows(const std::vector<Tensor>&) const { refuse("Model"); }
Model Model::clone() const { refuse("Model"); }
std::string to_string(const Model&) { refuse("Model"); }
std::ostream& operator<<(std::ostream&, const Model&) { refuse("Model"); }

bool OpAttributes::flag(std::string_view, std::optional<bool>) const { refuse("OpAttributes"); }
std::int64_t OpAttributes::integer(std::string_view, std::optional<std::int64_t>) const { refuse("OpAttributes"); }
double OpAttributes::real(std::string_view, std::optional<double>) const { refuse("OpAttributes"); }
std::string OpAttributes::text(std::string_view, std::optional<std::string_view>) const { refuse("OpAttributes"); }
DType OpAttributes::dtype(std::string_view, std::optional<DType>) const { refuse("OpAttributes"); }
PartialShape OpAttributes::shape(std::string_view) const { refuse("OpAttributes"); }
Tensor OpAttributes::tensor(std::string_view) const { refuse("OpAttributes"); }
std::vector<std::int64_t> OpAttributes::integers(std::string_view) const { refuse("OpAttributes"); }
std::vector<double> OpAttributes::reals(std::string_view) const { refuse("OpAttributes"); }
Names OpAttributes::texts(std::string_view) const { refuse("OpAttributes"); }

}  // namespace tapegrad
