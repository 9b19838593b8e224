essential_sources += files(
  'method.cpp',
  'optimizer.cpp',
  'optimizer_state.cpp',
  'saved_state.cpp',
  'schedules.cpp',
  'sgd.cpp',
  'step.cpp',
  'update.cpp',
  'variable_checks.cpp',
)
sources += files(
  'adadelta.cpp',
  'adafactor.cpp',
  'adagrad.cpp',
  'adam.cpp',
  'curvature.cpp',
  'ftrl.cpp',
  'lamb.cpp',
  'lbfgs.cpp',
  'line_search.cpp',
  'lion.cpp',
  'muon.cpp',
  'objective.cpp',
  'rmsprop.cpp',
  'root_mean_square.cpp',
  'side_effects.cpp',
)
cold_sources += files('lbfgs_state.cpp')
