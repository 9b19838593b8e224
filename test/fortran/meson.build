# Without a compiler the test reports a skip.
fortran_settings = {'timeout': 600}
if add_languages('fortran', required: false, native: false)
  fortran_calls = executable(
    'test_fortran',
    ['../../include/tapegrad/tapegrad.f90', 'calls.f90'],
    dependencies: [tapegrad, dependency('openmp', language: 'fortran', required: false)],
    fortran_args: meson.get_compiler('fortran').get_supported_arguments('-ffpe-trap=invalid,zero,overflow'),
    override_options: ['fortran_std=f2008'],
  )
  fortran_settings += {'env': {'CALLS': fortran_calls.full_path()}, 'depends': fortran_calls}
endif
test('fortran', python, args: files('module.py'), kwargs: fortran_settings)
