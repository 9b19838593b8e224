# Debian's NumPy serves Debian's Python, which need not be the first on the path.
numpy_python = python
if run_command(python, '-c', 'import numpy', check: false).returncode() != 0
  numpy_python = find_program('/usr/bin/python3')
endif

command_settings = {
  'env': {'TAPEGRAD': tapegrad_command.full_path(), 'CUDA_VISIBLE_DEVICES': ''}, # the same tests with a GPU and without
  'depends': tapegrad_command,
  'timeout': 600,
}
foreach name : ['batches', 'columns', 'data', 'derivatives', 'export', 'failures', 'memory', 'public_models', 'redirection', 'usage']
  test('cli.' + name, numpy_python, args: files(name + '.py'), kwargs: command_settings)
endforeach

reference = meson.project_source_root() / 'test' / 'reference'
list_folder = 'import os, sys; print(*sorted(os.listdir(sys.argv[1])))'
foreach group, prefix : {'keras': 'cli.reference.keras.', 'models': 'cli.reference.', 'onnx': 'cli.reference.onnx.'}
  foreach name : run_command(python, '-c', list_folder, reference / group, check: true).stdout().split()
    test(
      prefix + name,
      numpy_python,
      args: [reference / 'check.py', '--command', tapegrad_command.full_path(), reference / group / name],
      kwargs: command_settings,
    )
  endforeach
endforeach
