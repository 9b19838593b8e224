# A user's project, with copies of two sources from ../../programs. It leaves C++20 to the imported targets.
cmake_minimum_required(VERSION 3.16)
project(cpp_user CXX)

find_package(tapegrad 0.1 REQUIRED OPTIONAL_COMPONENTS mpi)

# Compiles a program once, and links it each way.
function(add_program name library)
  add_library(${name}_objects OBJECT ${name}.cpp)
  target_link_libraries(${name}_objects PRIVATE ${library})
  foreach(suffix "" _static)
    add_executable(${name}${suffix} $<TARGET_OBJECTS:${name}_objects>)
    target_link_libraries(${name}${suffix} PRIVATE ${library}${suffix})
  endforeach()
endfunction()

add_program(update_order tapegrad::tapegrad)
if(tapegrad_mpi_FOUND)
  add_program(data_parallel tapegrad::mpi)
endif()

add_library(plugin SHARED plugin.cpp)
target_link_libraries(plugin PRIVATE tapegrad::tapegrad_static)
