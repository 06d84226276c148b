#!/usr/bin/env bash
# Usage: make_venv.sh FOLDER EXTRAS. Installs this package with those extras, and ROS 2 if none is sourced.
set -euo pipefail
venv=$1
extras=$2
python=${PYTHON:-python3}

if [ -n "${ROS_DISTRO:-}" ] && "$python" -c 'import rclpy' 2>/dev/null; then
  [ -d "$venv" ] || "$python" -m venv --system-site-packages "$venv"
else
  [ -d "$venv" ] || "$python" -m venv "$venv"
  "$venv/bin/python" -c 'import rclpy, hri_msgs' 2>/dev/null ||
    "$venv/bin/python" tools/ros_wheels.py "${ROS_WHEELS:-kilted}"
fi
echo "Installing tokenhpe_ros[$extras] into $venv"
"$venv/bin/python" -m pip install --quiet --editable ".[$extras]"
