if 'shared' in linkages
  test('symbols.exported', python, args: [files('exported_symbols.py'), tapegrad_libraries['shared']])
endif
foreach archive : flattened ? simd_libraries : []
  test('symbols.' + archive.name(), python, args: [files('kernel_symbols.py'), archive, archive.name()])
endforeach

# The other tests build programs for this machine, and install the whole build.
if meson.is_cross_build() or meson.is_subproject()
  subdir_done()
endif

installed_targets = [tapegrad_command]
foreach linkage : linkages
  installed_targets += [tapegrad_libraries[linkage]] + (mpi.found() ? [mpi_libraries[linkage]] : [])
endforeach
# Debugging information names the build's folders on purpose.
build_folders = get_option('debug') ? [] : [meson.project_source_root(), meson.project_build_root()]
toolchain = {'CXX': ' '.join(cxx.cmd_array())}
for_xtensor = {'CXX': ' '.join(cxx.cmd_array() + xtensor_arguments)}

foreach part : ['layout', 'programs', 'pkg-config', 'cmake', 'meson']
  test(
    'install.' + part,
    python,
    args: [files('installed_build.py'), meson.project_build_root(), part] + (
      part == 'layout' ? [meson.project_version(), build_folders] : []
    ),
    env: part == 'programs' ? for_xtensor : toolchain,
    depends: installed_targets,
    timeout: 600,
  )
endforeach

# It builds a library of its own with the default options, which takes minutes unless this build has them too.
test(
  'release',
  python,
  args: [files('release.py'), meson.project_build_root(), meson.project_version()],
  env: toolchain,
  depends: installed_targets,
  suite: 'release',
  priority: 1,
  timeout: 3600,
)
