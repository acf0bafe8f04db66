cmake_minimum_required(VERSION 3.16)
project(crypt LANGUAGES CXX)

find_package(metabalance 0.1 REQUIRED)

add_executable(crypt crypt.cpp)
target_link_libraries(crypt PRIVATE metabalance::engine)
