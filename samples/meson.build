# A parent project wants the library, and not these programs or their languages.
if meson.is_subproject() and not get_option('tests')
  subdir_done()
endif

samples = {}
foreach name : [
  'char_transformer',
  'fashion_cnn',
  'fine_tune',
  'gpt2',
  'meta_learning',
  'model_gradient',
  'physics_informed',
  'softmax_regression',
]
  samples += {name: executable(name, name + '.cpp', dependencies: tapegrad)}
endforeach
if xtensor.found()
  samples += {'custom_op': executable('custom_op', 'custom_op.cpp', dependencies: [tapegrad, xtensor])}
endif
if add_languages('c', required: false, native: false)
  samples += {
    'molecular_dynamics': executable(
      'molecular_dynamics',
      'molecular_dynamics.c',
      dependencies: [tapegrad, meson.get_compiler('c').find_library('m', required: false)],
      override_options: ['c_std=c99'],
    ),
  }
endif
if add_languages('fortran', required: false, native: false)
  samples += {
    'newton': executable(
      'newton',
      ['../include/tapegrad/tapegrad.f90', 'newton.f90'],
      dependencies: tapegrad,
      override_options: ['fortran_std=f2008'],
    ),
  }
endif
if mpi.found()
  distributed_sample = executable('fashion_cnn_mpi', 'fashion_cnn_mpi.cpp', dependencies: tapegrad_mpi)
endif
