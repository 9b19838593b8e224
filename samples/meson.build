samples = {}
foreach name : ['model_gradient', 'softmax_regression']
  samples += {name: executable(name, name + '.cpp', dependencies: tapegrad)}
endforeach
