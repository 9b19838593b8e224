sources += files(
  'attributes.cpp',
  'bands.cpp',
  'binding.cpp',
  'blend.cpp',
  'complex_math.cpp',
  'element_type.cpp',
  'entry.cpp',
  'execution.cpp',
  'factorizations.cpp',
  'float64.cpp',
  'folder.cpp',
  'folding.cpp',
  'inlining.cpp',
  'integer_types.cpp',
  'kernel.cpp',
  'load.cpp',
  'local_response.cpp',
  'model.cpp',
  'plan.cpp',
  'protobuf.cpp',
  'pruning.cpp',
  'rearranging.cpp',
  'reductions.cpp',
  'repeats.cpp',
  'rethrow.cpp',
  'row_probe.cpp',
  'saved_gradient.cpp',
  'scattering.cpp',
  'scheduling.cpp',
  'shape_arithmetic.cpp',
  'spectra.cpp',
  'stored_elements.cpp',
  'summary.cpp',
  'suppression.cpp',
  'wording.cpp',
)

format_sources = []
subdir('onnx')
subdir('tensorflow')

# Parsers and handlers are much code that spends its time in the ops which it calls, so they are built for size.
formats_library = static_library(
  'formats',
  format_sources,
  cpp_args: library_arguments,
  cpp_pch: standard_headers,
  dependencies: library_dependencies,
  override_options: library_options + (optimization == '2' ? ['optimization=s'] : []),
  pic: true,
  kwargs: library_settings,
)
