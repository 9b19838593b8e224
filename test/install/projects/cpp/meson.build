# A user's project, with copies of two sources from ../../programs.
project('cpp_user', 'cpp', default_options: ['cpp_std=c++20', 'debug=false', 'warning_level=3', 'werror=true'])

programs = {'update_order': 'tapegrad'}
if dependency('tapegrad-mpi', required: false).found()
  programs += {'data_parallel': 'tapegrad-mpi'}
endif

# Each program is compiled once, and linked each way.
foreach name, package : programs
  program = executable(name, name + '.cpp', dependencies: dependency(package))
  executable(
    name + '_static',
    objects: program.extract_all_objects(recursive: false),
    dependencies: dependency(package, static: true),
  )
endforeach

shared_library('plugin', 'plugin.cpp', dependencies: dependency('tapegrad', static: true))
