cmake_minimum_required(VERSION 3.16)
project(trivial_engine LANGUAGES CXX)

add_subdirectory(../../engine_adapter/cpp sdk)
add_executable(trivial_engine trivial_engine.cpp)
target_link_libraries(trivial_engine PRIVATE metabalance::engine)
add_executable(stepping_engine stepping_engine.cpp)
target_link_libraries(stepping_engine PRIVATE metabalance::engine)
