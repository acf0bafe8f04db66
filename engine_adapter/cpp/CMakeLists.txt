cmake_minimum_required(VERSION 3.16)
project(metabalance_engine VERSION 0.1.0 LANGUAGES CXX)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

find_package(nlohmann_json 3.9 REQUIRED)

add_library(metabalance_engine STATIC src/engine.cpp src/fights.cpp src/protocol.cpp src/session.cpp)
add_library(metabalance::engine ALIAS metabalance_engine)
set_target_properties(metabalance_engine PROPERTIES EXPORT_NAME engine POSITION_INDEPENDENT_CODE ON)
target_compile_features(metabalance_engine PUBLIC cxx_std_17)
target_include_directories(metabalance_engine PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# The JSON library is all headers and none of ours includes it, so games do not need it.
target_link_libraries(metabalance_engine PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

if(WIN32)
  target_sources(metabalance_engine PRIVATE src/channel_windows.cpp)
  target_link_libraries(metabalance_engine PRIVATE ws2_32)
else()
  target_sources(metabalance_engine PRIVATE src/channel_posix.cpp)
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/metabalance)
write_basic_package_version_file(metabalance-config-version.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS metabalance_engine EXPORT metabalance)
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT metabalance NAMESPACE metabalance:: FILE metabalance-config.cmake DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/metabalance-config-version.cmake DESTINATION ${package_dir})
