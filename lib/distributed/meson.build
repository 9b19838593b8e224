mpi = dependency('ompi-c', 'mpich', include_type: 'system', required: get_option('mpi'))
if not mpi.found()
  subdir_done()
endif

mpi_archive = static_library(
  'tapegrad-mpi',
  'buckets.cpp',
  'elements.cpp',
  'optimizer.cpp',
  'ranks.cpp',
  'summation.cpp',
  'world.cpp',
  cpp_args: library_arguments,
  override_options: library_options + (optimization == '2' ? ['optimization=3'] : []), # which vectorizes the sums
  dependencies: mpi,
  pic: true,
  install: 'static' in linkages,
  kwargs: library_settings,
)

# Not one `library`, whose archive would bring the shared libtapegrad into a program that links the static one.
mpi_libraries = {'static': mpi_archive}
if 'shared' in linkages
  mpi_libraries += {
    'shared': shared_library(
      'tapegrad-mpi',
      link_whole: mpi_archive,
      dependencies: [tapegrad, mpi],
      version: meson.project_version(),
      soversion: abi_version,
      install: true,
      install_rpath: '$ORIGIN',
    ),
  }
endif

mpi_linked = {}
foreach linkage : linkages
  linked = declare_dependency(link_with: mpi_libraries[linkage], dependencies: [tapegrad_linked[linkage], mpi])
  meson.override_dependency('tapegrad-mpi', linked, static: linkage == 'static')
  mpi_linked += {linkage: linked}
endforeach
tapegrad_mpi = mpi_linked[linkages[0]]
