# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build

cmake_minimum_required(VERSION 3.13)
project(hashpart_examples C)

find_package(hashpart 0.2 REQUIRED)

add_executable(partition partition.c)
target_link_libraries(partition PRIVATE hashpart::hashpart)

add_executable(partition_static partition.c)
target_link_libraries(partition_static PRIVATE hashpart::static)
