# The official ROS images, set up as a user does. This is where upstream's `ros2 launch` and
# ros_gz_bridge meet the package; .ci/run has to do without them.
name: ROS 2

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  installs:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - run: sudo apt-get update && sudo apt-get install --yes cmake g++ python3-dev python3-venv
      - run: make check-installs

  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        distro: [jazzy, kilted, lyrical]
    container:
      image: ros:${{ matrix.distro }}
      options: --cap-add NET_ADMIN --cap-add SYS_ADMIN --security-opt apparmor=unconfined
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/qual_learner

      - name: Install with rosdep and colcon
        run: |
          apt-get update
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths src --ignore-src --default-yes
          # shellcheck source=/dev/null
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          colcon build

      - name: Learn from the launch file
        run: |
          # shellcheck source=/dev/null
          source install/setup.bash
          ros2 launch qual_learner sim.launch.py robot:=ball steps:=2000 out:=ball
          ros2 run qual_learner qual_learner show ball/model.json

      - name: Test, with Gazebo and ros_gz_bridge
        working-directory: src/qual_learner
        run: |
          apt-get install --yes python3-venv iproute2 libegl-mesa0 libgl1-mesa-dri poppler-utils
          # shellcheck source=/dev/null
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          make test test-gazebo
