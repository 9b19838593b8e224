sources += files(
  'entry.cpp',
  'files/protobuf.cpp',
  'files/stored_elements.cpp',
  'graph/attributes.cpp',
  'graph/element_type.cpp',
  'graph/kernel.cpp',
  'model.cpp',
  'passes/float64.cpp',
  'passes/plan.cpp',
  'passes/shape_arithmetic.cpp',
  'run/execution.cpp',
  'run/row_roles.cpp',
  'run/saved_gradient.cpp',
)
cold_sources += files(
  'files/folder.cpp',
  'files/format.cpp',
  'load.cpp',
  'math/bands.cpp',
  'math/blend.cpp',
  'math/factorizations.cpp',
  'math/integer_types.cpp',
  'math/local_response.cpp',
  'math/rearranging.cpp',
  'math/reductions.cpp',
  'math/scattering.cpp',
  'math/short_floats.cpp',
  'math/special_values.cpp',
  'math/suppression.cpp',
  'passes/binding.cpp',
  'passes/folding.cpp',
  'passes/inlining.cpp',
  'passes/pruning.cpp',
  'passes/repeats.cpp',
  'passes/scheduling.cpp',
  'refusals.cpp',
  'rethrow.cpp',
  'run/by_example.cpp',
  'run/row_proof.cpp',
  'summary.cpp',
  'wording.cpp',
)

# Parsers and handlers are much code that spends its time in the ops which it calls, so they are built for size too.
format_sources = []
subdir('files')
subdir('keras')
subdir('onnx')
subdir('tensorflow')
cold_sources += format_sources
