cmake_minimum_required(VERSION 3.16)
project(arena LANGUAGES CXX)

find_package(metabalance 0.1 REQUIRED)

add_executable(arena arena.cpp)
target_link_libraries(arena PRIVATE metabalance::engine)
