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
