# A user's project that knows no C++.
cmake_minimum_required(VERSION 3.16)
project(c_user C)

find_package(tapegrad 0.1 REQUIRED)

set(CMAKE_C_STANDARD 99)
add_executable(c_jacobian c_jacobian.c)
target_link_libraries(c_jacobian PRIVATE tapegrad::tapegrad)
add_executable(c_jacobian_static c_jacobian.c)
target_link_libraries(c_jacobian_static PRIVATE tapegrad::tapegrad_static)
