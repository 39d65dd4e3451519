cmake_minimum_required(VERSION 3.20)
project(qual_learner)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB interfaces RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS
  msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES std_msgs)
ament_export_dependencies(rosidl_default_runtime std_msgs)

install(DIRECTORY config launch sim_worlds DESTINATION share/${PROJECT_NAME}
  PATTERN __pycache__ EXCLUDE)
install(FILES plugin.xml DESTINATION share/${PROJECT_NAME} OPTIONAL)

function(install_executable name module)
  # With --symlink-install, this very file is what runs.
  configure_file(cmake/executable.py.in "executables/${name}" @ONLY FILE_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  install(PROGRAMS "${PROJECT_BINARY_DIR}/executables/${name}" DESTINATION lib/${PROJECT_NAME})
endfunction()

install_executable(qual_learner qual_learner.cli.main)
install(PROGRAMS "${PROJECT_BINARY_DIR}/executables/qual_learner" DESTINATION bin)

file(GLOB nodes CONFIGURE_DEPENDS qual_learner/ros/nodes/[a-z]*.py)
foreach(path IN LISTS nodes)
  get_filename_component(node "${path}" NAME_WE)
  install_executable(${node} qual_learner.ros.nodes.${node})
endforeach()

ament_package()

# rosidl has claimed the Python package of this name, so ament_python_install_package can't be
# used. The code is put beside the generated messages instead, and last, to replace their
# empty __init__.py.
set(python_package "${PYTHON_INSTALL_DIR}/${PROJECT_NAME}")
install(DIRECTORY qual_learner/ DESTINATION "${python_package}" PATTERN __pycache__ EXCLUDE)
install(DIRECTORY config sim_worlds DESTINATION "${python_package}")
