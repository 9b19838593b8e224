samples = {}
foreach name : ['softmax_regression']
  samples += {name: executable(name, name + '.cpp', dependencies: tapegrad)}
endforeach
