# These compile C for this machine, and load it.
if meson.is_cross_build()
  subdir_done()
endif

export_tests = executable('test_export', 'export.cpp', kwargs: test_settings)
export_table = executable('test_export_table', 'table.cpp', link_whole: row_library, kwargs: test_settings)
test('export', export_tests, timeout: 600)
test('export.table', export_table, timeout: 1200)

if get_option('b_sanitize') == 'none'
  peers_python = meson.project_source_root() / '.cache/test-packages/bin/python'
  test(
    'export.peers',
    find_program('sh'),
    args: ['-c', 'test -x "$0" || exit 77; exec "$0" "$@"', peers_python, files('peers.py'), export_table, export_tests],
    env: {'TAPEGRAD': tapegrad_command.full_path(), 'CUDA_VISIBLE_DEVICES': ''},
    depends: tapegrad_command,
    timeout: 1200,
  )
endif
