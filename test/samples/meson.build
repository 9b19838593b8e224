command = has_importers ? [tapegrad_command] : []
foreach name, sample : samples
  test(
    'samples.' + name,
    python,
    args: files(name + '.py'),
    env: {'SAMPLE': sample.full_path()} + (has_importers ? {'TAPEGRAD': tapegrad_command.full_path()} : {}),
    depends: [sample] + command,
    timeout: 600,
  )
endforeach

test(
  'samples.gpt2_gradients',
  executable('gpt2_gradients', 'gpt2_gradients.cpp', dependencies: tapegrad),
  args: [meson.current_source_dir() / 'tiny_gpt2', files('tiny_gpt2/expected.safetensors'), '1e-4'],
)
