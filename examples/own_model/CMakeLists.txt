cmake_minimum_required(VERSION 3.24)
project(own_model LANGUAGES CXX)

find_package(residua 0.1 REQUIRED COMPONENTS methods)

add_executable(own_model own_model.cpp)
target_link_libraries(own_model PRIVATE residua::methods)
