cmake_minimum_required(VERSION 3.16)
project(probe LANGUAGES CXX)

find_package(metabalance 0.1 REQUIRED)

add_executable(probe probe.cpp)
target_link_libraries(probe PRIVATE metabalance::engine)
