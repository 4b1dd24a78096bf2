# cmake -DOUTPUT=FILE.c -P embed_profiles.cmake
# Writes the table of profile.h from the files in profiles/.
cmake_minimum_required(VERSION 3.20)

file(GLOB profiles ${CMAKE_CURRENT_LIST_DIR}/profiles/*.profile)
set(table "#include \"passes/partition/profile.h\"\n\nconst struct shipped_profile shipped_profiles[] = {\n")
foreach(profile IN LISTS profiles)
  get_filename_component(name ${profile} NAME_WLE)
  file(READ ${profile} text HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" text "${text}")
  string(APPEND table "\t{ \"${name}\", \"${text}\" },\n")
endforeach()
file(WRITE ${OUTPUT} "${table}\t{ 0 },\n};\n")
