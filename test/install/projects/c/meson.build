# A user's project that knows no C++.
project('c_user', 'c', default_options: ['c_std=c99', 'debug=false', 'warning_level=3', 'werror=true'])

executable('c_jacobian', 'c_jacobian.c', dependencies: dependency('tapegrad', version: '>=0.1'))
executable('c_jacobian_static', 'c_jacobian.c', dependencies: dependency('tapegrad', static: true))
