# A user's project that knows neither C nor C++.
cmake_minimum_required(VERSION 3.16)
project(fortran_user Fortran)

find_package(tapegrad 0.1 REQUIRED)

add_library(objects OBJECT ${tapegrad_FORTRAN_MODULE} fortran_jacobian.f90)
add_executable(fortran_jacobian $<TARGET_OBJECTS:objects>)
target_link_libraries(fortran_jacobian PRIVATE tapegrad::tapegrad)
add_executable(fortran_jacobian_static $<TARGET_OBJECTS:objects>)
target_link_libraries(fortran_jacobian_static PRIVATE tapegrad::tapegrad_static)
