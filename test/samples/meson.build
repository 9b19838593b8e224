test(
  'samples.softmax_regression',
  python,
  args: files('softmax_regression.py'),
  env: {'SAMPLE': samples['softmax_regression'].full_path()},
  depends: samples['softmax_regression'],
  timeout: 600,
)
