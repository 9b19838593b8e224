library_arguments = strict_warnings + [
  '-fwrapv', # integer tensors wrap on overflow
  '-ffp-contract=off', # a formula rounds the same way wherever it is inlined
  '-fno-math-errno',
  '-fno-semantic-interposition',
  '-fno-plt',
]
library_settings = {
  'include_directories': [public_headers, private_headers],
  'gnu_symbol_visibility': 'inlineshidden',
}

standard_headers = meson.current_source_dir() / 'precompiled/standard.hpp'

# An older Meson does not recognize the OpenMP of a newer compiler.
openmp = dependency('openmp', required: false)
if not openmp.found()
  cxx.has_header('omp.h', args: '-fopenmp', required: true)
  openmp = declare_dependency(compile_args: '-fopenmp', link_args: '-fopenmp')
endif
sleef = dependency('sleef', include_type: 'system')
json = dependency('nlohmann_json', include_type: 'system')
library_dependencies = [
  openmp,
  dependency('threads'),
  dependency('spdlog', include_type: 'system'),
  dependency('zlib'),
  json,
  dependency('eigen3', version: '>=3.4', include_type: 'system'),
  cxx.find_library('dl', required: false),
  sleef,
]

cxx.has_header('protozero/pbf_reader.hpp', required: true)

sources = []
foreach layer : ['core', 'kernel', 'cpu', 'dispatch', 'ops', 'autodiff', 'io', 'nn', 'optim', 'import', 'train', 'capi']
  subdir(layer)
endforeach

tapegrad_library = library(
  'tapegrad',
  sources,
  # Pairing scalar stores into vector ones only delays the loads that follow them on the path of small ops.
  cpp_args: library_arguments + cxx.get_supported_arguments('-fno-tree-slp-vectorize'),
  cpp_pch: standard_headers,
  dependencies: library_dependencies,
  link_whole: simd_libraries + [formats_library],
  link_args: cxx.get_supported_link_arguments('-Wl,-Bsymbolic-functions'),
  build_rpath: '$ORIGIN/cuda', # where libtapegrad-cuda.so is until it is installed
  version: meson.project_version(),
  install: true,
  kwargs: library_settings,
)
install_subdir('../include/tapegrad', install_dir: get_option('includedir'))

tapegrad = declare_dependency(include_directories: public_headers, link_with: tapegrad_library)
meson.override_dependency('tapegrad', tapegrad)
