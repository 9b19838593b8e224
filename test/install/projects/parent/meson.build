# A user's project with settings of its own, which gets tapegrad through a wrap file. The other projects are its parts.
project(
  'parent',
  'cpp',
  default_options: ['cpp_std=c++17', 'buildtype=debug', 'warning_level=3', 'werror=true', 'b_staticpic=false'],
)

dependency('tapegrad', version: '>=0.1')
foreach part : get_option('parts')
  subproject(part)
endforeach
