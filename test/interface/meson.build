# A record of what each release lets programs do. It links as a user does, so a missing export fails too.
foreach release : ['release_0_1']
  record = []
  foreach part : ['c', 'dlpack', 'library', 'paths', 'templates', 'xtensor'] + (mpi.found() ? ['distributed'] : [])
    record += release / part + '.cpp'
  endforeach
  program = executable(
    'interface_' + release,
    'main.cpp',
    record,
    dependencies: [mpi.found() ? tapegrad_mpi : tapegrad, xtensor],
    override_options: ['optimization=0'],
  )
  test('interface.' + release, program, env: {'LD_BIND_NOW': '1'})
endforeach
