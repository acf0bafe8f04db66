cmake_minimum_required(VERSION 3.16)
project(tool LANGUAGES CXX)

add_subdirectory(../../../client/cpp client)

add_executable(tool tool.cpp)
target_link_libraries(tool PRIVATE metabalance::client)
