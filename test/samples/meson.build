foreach name, sample : samples
  test(
    'samples.' + name,
    python,
    args: files(name + '.py'),
    env: {'SAMPLE': sample.full_path()},
    depends: sample,
    timeout: 600,
  )
endforeach
