cmake_minimum_required(VERSION 3.20)
project(nndb VERSION 0.1.0 LANGUAGES C)

option(NNDB_WERROR "Treat compiler warnings as errors" OFF)
option(NNDB_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(NNDB_FUZZ "Build nndb-fuzz, with clang and NNDB_SANITIZE" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(PkgConfig REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0>=2.72)
pkg_check_modules(PROTOBUF REQUIRED IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(GRAPHVIZ REQUIRED IMPORTED_TARGET libgvc libcgraph)
pkg_check_modules(READLINE REQUIRED IMPORTED_TARGET readline)
pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(CURSES REQUIRED IMPORTED_TARGET ncursesw)
pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
find_program(PROTOC protoc-c REQUIRED)
find_program(CMAKE_C_COMPILER_LAUNCHER ccache)
if(NOT CMAKE_C_COMPILER_LAUNCHER)
  unset(CMAKE_C_COMPILER_LAUNCHER CACHE)
endif()

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2
  -Wno-unused-parameter -Wno-missing-field-initializers -Wno-sign-compare)
if(NNDB_WERROR)
  add_compile_options(-Werror)
endif()
if(NNDB_SANITIZE)
  add_compile_options(-O1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
    -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
if(NNDB_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
foreach(format onnx paddle)
  add_custom_command(OUTPUT ${generated}/${format}.pb-c.c ${generated}/${format}.pb-c.h
    COMMAND ${PROTOC} --c_out=${generated} --proto_path=${PROJECT_SOURCE_DIR}/ir/formats/${format}
      ${format}.proto
    DEPENDS ir/formats/${format}/${format}.proto VERBATIM)
endforeach()
file(GLOB shim_inputs CONFIGURE_DEPENDS ir/engines/shim/* ir/engines/*.h ir/graph/*.h)
add_custom_command(OUTPUT ${generated}/shim_sources.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${generated}/shim_sources.c
    -P ${PROJECT_SOURCE_DIR}/ir/engines/embed_shim.cmake
  DEPENDS ir/engines/embed_shim.cmake ${shim_inputs} VERBATIM)
file(GLOB profiles CONFIGURE_DEPENDS passes/partition/profiles/*.profile)
add_custom_command(OUTPUT ${generated}/shipped_profiles.c
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${generated}/shipped_profiles.c
    -P ${PROJECT_SOURCE_DIR}/passes/partition/embed_profiles.cmake
  DEPENDS passes/partition/embed_profiles.cmake ${profiles} VERBATIM)

# One library for each folder; what each links to shows which way includes may point.
foreach(folder ir passes views repl)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER sources EXCLUDE REGEX "/repl/main\\.c$|/ir/engines/worker/")
  add_library(nndb-${folder} STATIC ${sources} ${generated}/onnx.pb-c.h)
endforeach()
target_sources(nndb-ir PRIVATE ${generated}/onnx.pb-c.c ${generated}/paddle.pb-c.c
  ${generated}/paddle.pb-c.h ${generated}/shim_sources.c)
target_sources(nndb-passes PRIVATE ${generated}/shipped_profiles.c)
target_include_directories(nndb-ir PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(nndb-ir SYSTEM PUBLIC ${generated})
target_link_libraries(nndb-ir PUBLIC PkgConfig::GLIB PkgConfig::PROTOBUF PkgConfig::JANSSON
  PkgConfig::ZIP PkgConfig::ZLIB m)
target_link_libraries(nndb-passes PUBLIC nndb-ir)
target_link_libraries(nndb-views PUBLIC nndb-passes PkgConfig::GRAPHVIZ PkgConfig::CURSES)
target_link_libraries(nndb-repl PUBLIC nndb-views PkgConfig::READLINE)

add_executable(nndb repl/main.c)
target_compile_definitions(nndb PRIVATE NNDB_VERSION="${PROJECT_VERSION}")
target_link_libraries(nndb PRIVATE nndb-repl)

# The sanitizers' runtimes load the system's libstdc++, which is too old for conda's engines.
file(GLOB sources CONFIGURE_DEPENDS ir/engines/worker/*.c)
add_executable(nndb-worker ${sources} ir/engines/alarms.c ir/engines/packing.c ir/graph/arena.c
  ir/graph/data_file.c ir/graph/dtype.c ir/graph/error.c ir/graph/literals.c ir/graph/reals.c
  ir/graph/tensor.c)
target_include_directories(nndb-worker PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(nndb-worker PRIVATE PkgConfig::GLIB m ${CMAKE_DL_LIBS})
target_compile_options(nndb-worker PRIVATE -fno-sanitize=all)
target_link_options(nndb-worker PRIVATE -fno-sanitize=all)
set_source_files_properties(ir/engines/alarms.c passes/difference.c ir/graph/reals.c
  PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
add_dependencies(nndb nndb-worker)

include(GNUInstallDirs)
file(RELATIVE_PATH worker_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/nndb)
set_source_files_properties(ir/engines/worker.c PROPERTIES
  COMPILE_DEFINITIONS NNDB_WORKER_FOLDER="${worker_folder}")
install(TARGETS nndb)
install(TARGETS nndb-worker DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/nndb)
install(FILES ${profiles} DESTINATION ${CMAKE_INSTALL_DATADIR}/nndb/profiles)
foreach(section 1 5 7)
  file(GLOB pages CONFIGURE_DEPENDS man/*.${section})
  install(FILES ${pages} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endforeach()
install(DIRECTORY examples/ DESTINATION ${CMAKE_INSTALL_DATADIR}/nndb/examples)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES repl/completion/nndb.bash RENAME nndb
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES repl/completion/_nndb DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The nndb project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "debugger for neural-network graphs")
set(CPACK_PACKAGE_DESCRIPTION "nndb opens ONNX, PyTorch and Paddle models, explains their shapes,
steps through rewrites and runs, and finds faults, at a prompt or from scripts.")
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/repl/completion/debian.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "fonts-dejavu-core, less")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "g++")
include(CPack)

if(NNDB_FUZZ)
  add_executable(nndb-fuzz tests/fuzz/mutate.c tests/fuzz/targets.c)
  target_link_libraries(nndb-fuzz PRIVATE nndb-repl -fsanitize=fuzzer)
else()
  # Compiled all the same, for its warnings and for clang-tidy.
  add_library(nndb-fuzz OBJECT tests/fuzz/mutate.c tests/fuzz/targets.c)
  target_link_libraries(nndb-fuzz PRIVATE nndb-repl)
endif()

if(CMOCKA_FOUND)
  enable_testing()
  file(GLOB units CONFIGURE_DEPENDS tests/unit/test_*.c)
  foreach(unit ${units})
    get_filename_component(name ${unit} NAME_WE)
    add_executable(${name} ${unit})
    target_link_libraries(${name} PRIVATE nndb-repl PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endforeach()
endif()
