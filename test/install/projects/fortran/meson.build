# A user's project that knows neither C nor C++.
project('fortran_user', 'fortran', default_options: ['debug=false'])

tapegrad = dependency('tapegrad')
program = executable(
  'fortran_jacobian',
  tapegrad.get_variable('includedir') / 'tapegrad/tapegrad.f90',
  'fortran_jacobian.f90',
  dependencies: tapegrad,
)
executable(
  'fortran_jacobian_static',
  objects: program.extract_all_objects(recursive: false),
  dependencies: dependency('tapegrad', static: true),
)
