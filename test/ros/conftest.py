import os

# Before rclpy is imported. Tests keep to this machine, and to a domain that no robot is likely
# to use; pytest-xdist's workers each take another.
_worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
os.environ["ROS_DOMAIN_ID"] = str(60 + (os.getppid() * 4 + _worker) % 40)
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
